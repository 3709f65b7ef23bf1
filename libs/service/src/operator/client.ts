import { readFileSync } from 'node:fs';
import { messageOf } from '@usher/basics';
import { NoResponders } from '@usher/bus';
import { parseJson } from '@usher/json';
import type { Command } from 'commander';
import { busFlags, openBus, type BusOptions } from '../bus-flags.ts';
import { CommandError } from '../service.ts';
import { readToken } from './guard.ts';
import { OPERATOR_READ, type OperatorAnswer, type Query } from './routes.ts';

export interface OperatorClientOptions extends BusOptions {
  url?: string;
  caFile?: string;
  tokenFile?: string;
}

/** A refusal rejects with a `CommandError` that has the server's message. */
export interface OperatorClient {
  read<Answer>(path: string, query?: Query): Promise<Answer>;
  /** Only with `--url`. */
  write<Answer>(path: string, body: object): Promise<Answer>;
}

const READ_TIMEOUT_MS = 10_000;
/** A swap waits for every member to compile. */
const WRITE_TIMEOUT_MS = 120_000;

export function operatorClientFlags(command: Command): void {
  command
    .option('--url <url>', 'ask this aggregator, or usher serve, instead of NATS')
    .option('--ca-file <file>', "the CA of that server's certificate")
    .option('--token-file <file>', "that server's operator token");
  busFlags(command);
}

const given = (query: Query = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));

function unwrap<Answer>({ status, body }: OperatorAnswer): Answer {
  if (status === 200) return body as Answer;
  const { message = '' } = body as { message?: string };
  // Fastify's own words, or not Usher's at all.
  const isAbsent = !message || message.startsWith('Route ');
  if (isAbsent) throw new Error(`HTTP ${status}; only an aggregator and usher serve have this route`);
  throw new Error(status === 401 ? `${message} (name its file with --token-file)` : message);
}

async function overHttp<T>(
  { url: base = '', caFile, tokenFile }: OperatorClientOptions,
  work: (client: OperatorClient) => Promise<T>,
): Promise<T> {
  const root = URL.canParse(base) ? new URL(base) : undefined;
  if (!root || !/^https?:$/.test(root.protocol)) throw new CommandError('--url must begin with https:// or http://');
  const { Agent, request } = await import('undici');
  const credentials = tokenFile && { authorization: `Bearer ${readToken(tokenFile)}` };
  const dispatcher = new Agent({ connect: { ca: caFile && readFileSync(caFile) } });
  const prefix = root.origin + root.pathname.replace(/(\/fleet)?\/?$/, '');

  async function send<Answer>(path: string, query?: Query, body?: object): Promise<Answer> {
    try {
      const reply = await request(prefix + path, {
        dispatcher,
        query: given(query),
        headers: { ...credentials, ...(body && { 'content-type': 'application/json' }) },
        signal: AbortSignal.timeout(body ? WRITE_TIMEOUT_MS : READ_TIMEOUT_MS),
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
      });
      const json = reply.body.text().then(parseJson) as Promise<object>;
      return unwrap({
        status: reply.statusCode,
        body: await (reply.statusCode === 200 ? json : json.catch(() => ({}))),
      });
    } catch (cause) {
      const hint = /certificate/.test(messageOf(cause)) ? ' (name its CA with --ca-file)' : '';
      throw new CommandError(`${prefix}${path}: ${messageOf(cause)}${hint}`, 2, { cause });
    }
  }
  return work({ read: send, write: (path, body) => send(path, {}, body) }).finally(() => dispatcher.destroy());
}

async function overNats<T>(options: BusOptions, work: (client: OperatorClient) => Promise<T>): Promise<T> {
  const bus = await openBus(options);
  return work({
    async read(path, query) {
      try {
        return unwrap(await bus.request(OPERATOR_READ, { path, query: given(query) }, { timeoutMs: READ_TIMEOUT_MS }));
      } catch (cause) {
        const message = cause instanceof NoResponders ? 'no aggregator answers on NATS' : messageOf(cause);
        throw new CommandError(message, 2, { cause });
      }
    },
    write: () => Promise.reject(new CommandError('this needs --url')),
  }).finally(() => bus.close());
}

/** Lends `work` a client of the aggregator, or of `usher serve`, that the flags name. */
export function withOperator<T>(
  options: OperatorClientOptions,
  work: (client: OperatorClient) => Promise<T>,
): Promise<T> {
  if (options.url) return overHttp(options, work);
  if (options.natsUrl) return overNats(options, work);
  throw new CommandError('give --nats-url, or the --url of an aggregator or of usher serve');
}
