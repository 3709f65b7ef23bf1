import { messageOf, type MaybePromise } from '@usher/basics';
import { defineCall } from '@usher/bus';
import { stringifyJson } from '@usher/json';
import type { Command } from 'commander';
import type { FastifyInstance } from 'fastify';
import type { ServiceContext } from '../service.ts';
import { createGuard, RouteError, type Access, type GuardOptions } from './guard.ts';

export type Query = Readonly<Record<string, string | undefined>>;

export interface OperatorRequest {
  /** A parameter that is empty counts as absent. */
  readonly query: Query;
  /** The JSON of a write. */
  readonly body?: unknown;
}

/** Gives JSON, or throws a `RouteError`. */
export type OperatorHandler = (request: OperatorRequest) => MaybePromise<object>;

/** The routes that commands and the console use. Paths are constants: what varies goes in the query or the body. */
export interface OperatorRoutes {
  /** A GET, also answered over NATS. */
  read(path: string, handler: OperatorHandler): void;
  /** A POST, which always needs the token. */
  write(path: string, handler: OperatorHandler): void;
  /** A GET that is open to all while there is no token. */
  status(path: string, handler: OperatorHandler): void;
  /** Adds the routes that were declared so far. */
  mount(server: FastifyInstance): void;
  stop(): Promise<void>;
}

export interface OperatorAnswer {
  readonly status: number;
  /** A refusal's is `{message}`. */
  readonly body: object;
}

/** A read over NATS, whose permissions stand in for the token. */
export const OPERATOR_READ = defineCall<{ path: string; query: Query }, OperatorAnswer>('usher.fleet.read');

export function operatorFlags(command: Command): void {
  command.option('--operator-token-file <file>', "a bearer token for /fleet, the console's data and decisions");
}

function queryOf(parsed: object): Query {
  const entries = Object.entries(parsed).filter(([, value]) => value !== '');
  const repeated = entries.find(([, value]) => typeof value !== 'string');
  if (repeated) throw new RouteError(400, `give ${repeated[0]} once`);
  return Object.fromEntries(entries);
}

export function createOperatorRoutes(
  { bus, log }: Pick<ServiceContext, 'bus' | 'log'>,
  options: GuardOptions,
): OperatorRoutes {
  const guard = createGuard(options);
  const routes: { access: Access; path: string; handler: OperatorHandler }[] = [];
  const declare = (access: Access) => (path: string, handler: OperatorHandler) =>
    void routes.push({ access, path, handler });

  async function answer(path: string, work: () => MaybePromise<object>): Promise<OperatorAnswer> {
    try {
      return { status: 200, body: await work() };
    } catch (error) {
      if (!(error instanceof RouteError)) log.warn({ route: path, error: messageOf(error) }, 'a route failed');
      return { status: error instanceof RouteError ? error.status : 503, body: { message: messageOf(error) } };
    }
  }

  const stop = bus.serve(OPERATOR_READ, ({ path, query }) =>
    answer(path, () => {
      const route = routes.find((each) => each.path === path && each.access !== 'write');
      if (!route) throw new RouteError(404, `this aggregator has no ${path}`);
      return route.handler({ query: queryOf(query) });
    }),
  );

  return {
    read: declare('read'),
    write: declare('write'),
    status: declare('status'),
    stop,
    mount(server) {
      for (const { access, path, handler } of routes) {
        server[access === 'write' ? 'post' : 'get'](path, async (request, reply) => {
          const { status, body } = await answer(path, () => {
            guard(access, request.headers);
            return handler({ query: queryOf(request.query as object), body: request.body });
          });
          if (status === 401) reply.header('www-authenticate', 'Bearer');
          return reply.code(status).header('cache-control', 'no-store').type('application/json').send(stringifyJson(body));
        });
      }
    },
  };
}
