import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { FastifyInstance } from 'fastify';
import { Option, type Command } from 'commander';
import { MAX_BODY_BYTES, readBody, type BodyFailure } from './body.ts';
import { parseCount, parseDuration } from './flags.ts';
import type { ReviewBody } from './review-body.ts';
import { createRoom, whenClosed, type Room } from './room.ts';
import { createRounds } from './rounds.ts';
import type { ServiceContext } from './service.ts';
import { createTimings, type Observe } from './timings.ts';

/** One posted review, with its body read. */
export interface Exchange {
  readonly body: ReviewBody;
  /** The path with its query. */
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  /** When the headers arrived, on the clock of `performance.now()`. */
  readonly arrival: number;
  /** Aborted when the caller hangs up. It is made on first use. */
  signal(): AbortSignal;
}

export interface Reply {
  readonly status: number;
  /** JSON. */
  readonly body: string;
  /** The configuration that decided. */
  readonly version?: string | undefined;
  /** The verdict, for metrics. A refusal has none. */
  readonly result?: 'allowed' | 'denied' | 'no-opinion';
}

export type ReviewHandler = (exchange: Exchange) => Reply | Promise<Reply>;

interface Route {
  readonly path: string;
  readonly handler: ReviewHandler;
  readonly room: Room;
  /** By result, or by status for a refusal. */
  readonly series: Record<string, Observe>;
}

export interface ReviewOptions {
  maxRequestsInFlight: number;
  bodyTimeout: number;
}

export function reviewFlags(command: Command): void {
  command
    .option('--max-requests-in-flight <count>', 'reviews in progress above which the answer is 429', parseCount, 1024)
    .addOption(
      new Option('--body-timeout <duration>', 'the time that a caller has to send a body')
        .argParser(parseDuration)
        .default(10_000, '10s'),
    );
}

/** Eighteen bodies of the largest size. The count of requests alone would admit 7 GiB. */
const MAX_BYTES_IN_FLIGHT = 128 * 1024 * 1024;

/**
 * Every request to kube-apiserver waits for this route, reads too, so slow admission must not crowd it out.
 * Its reviews are small.
 */
const AUTHORIZE = { path: '/authorize', maxBytes: 32 * 1024 * 1024 };

const REASONS = {
  400: 'BadRequest',
  401: 'Unauthorized',
  408: 'Timeout',
  413: 'RequestEntityTooLarge',
  429: 'TooManyRequests',
  500: 'InternalError',
  503: 'ServiceUnavailable',
} as const;

/** No verdict. The body is a Status, whose message kube-apiserver passes on to its own client. */
export function refusal(code: keyof typeof REASONS, message: string, version?: string): Reply {
  const status = { kind: 'Status', apiVersion: 'v1', status: 'Failure', message, reason: REASONS[code], code };
  return { status: code, body: JSON.stringify(status), version };
}

const UNAUTHORIZED = refusal(401, 'a client certificate from the CA of --client-ca-file is required');
const INTERNAL_ERROR = refusal(500, 'Usher failed; its log has the cause');
const BODY_REFUSALS: Record<BodyFailure, Reply> = {
  'too-large': refusal(413, `the body is larger than ${MAX_BODY_BYTES} bytes`),
  'too-slow': refusal(408, 'the body did not arrive in time'),
  'no-room': refusal(429, 'too many reviews are in progress'),
};

/**
 * Serves reviews within their limits. They pass Fastify by: its own parsing would round large
 * integers, and its routing and reply would cost more than the policies do.
 */
export function addReviewRoutes(
  server: FastifyInstance,
  { log, registry }: Pick<ServiceContext, 'log' | 'registry'>,
  options: ReviewOptions,
  handlers: Record<string, ReviewHandler>,
): void {
  const timings = createTimings(registry, {
    name: 'usher_request_duration_seconds',
    help: 'Time from the headers of a review to its answer.',
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10],
    counter: { name: 'usher_requests_total', help: 'Reviews answered, by route, HTTP status and result.' },
  });
  const shared = createRoom(options.maxRequestsInFlight, MAX_BYTES_IN_FLIGHT);
  const rounds = createRounds();

  function serve({ path, handler, room, series }: Route, request: IncomingMessage, response: ServerResponse): void {
    const arrival = performance.now();
    const send = (reply: Reply): void =>
      rounds.answer(() => {
        write(response, reply, server.listener.draining || reply.status === 408 || reply.status === 413);
        const { status, result = 'refused' } = reply;
        const observe = (series[reply.result ?? status] ??= timings({ route: path, code: String(status), result }));
        observe((performance.now() - arrival) / 1000);
      });
    if (!server.listener.trusts(request.socket)) return send(UNAUTHORIZED);
    const place = room();
    if (!place) return send(BODY_REFUSALS['no-room']);

    let hasHungUp = false;
    let hangUp: AbortController | undefined;
    const signal = (): AbortSignal => (hasHungUp ? AbortSignal.abort() : (hangUp ??= new AbortController()).signal);
    whenClosed(request, response, () => {
      place.leave();
      hasHungUp = !response.writableEnded;
      if (hasHungUp) hangUp?.abort();
    });
    const fail = (error: unknown): void => {
      if (hasHungUp) return;
      log.error({ route: path, stack: error instanceof Error ? error.stack : String(error) }, 'a review failed');
      send(INTERNAL_ERROR);
    };
    const answer = (body: ReviewBody): void => {
      const { url = path, headers } = request;
      try {
        const reply = handler({ body, url, headers, arrival, signal });
        if (reply instanceof Promise) reply.then(send, fail);
        else send(reply);
      } catch (error) {
        fail(error);
      }
    };
    readBody(
      request,
      { deadline: arrival + options.bodyTimeout, reserve: place.reserve },
      (body) => {
        // Access reviews are parsed by their own reader.
        rounds.judge(() => answer(body), path === AUTHORIZE.path ? undefined : () => body.prepare());
      },
      (failure) => send(BODY_REFUSALS[failure]),
    );
  }

  for (const [path, handler] of Object.entries(handlers)) {
    const room = path === AUTHORIZE.path ? createRoom(options.maxRequestsInFlight, AUTHORIZE.maxBytes) : shared;
    const route: Route = { path, handler, room, series: {} };
    server.listener.directPosts.set(path, (request, response) => serve(route, request, response));
    // For the other spellings of the path, and the other addresses of `localhost`.
    server.route({
      method: 'POST',
      url: path,
      // The first hook takes the request over, before Fastify reads the body.
      onRequest: (request, reply) => serve(route, request.raw, reply.hijack().raw),
      handler: () => undefined,
    });
  }
}

function write(response: ServerResponse, { status, body, version }: Reply, close: boolean): void {
  const headers: OutgoingHttpHeaders = {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
  };
  if (version) headers['usher-config-version'] = version;
  if (status === 429 || status === 503) headers['retry-after'] = '1';
  if (close) headers['connection'] = 'close';
  response.writeHead(status, headers).end(body);
}
