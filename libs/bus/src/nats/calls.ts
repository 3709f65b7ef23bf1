import { randomUUID } from 'node:crypto';
import type { Msg } from '@nats-io/transport-node';
import type { Bus, Handler, Headers } from '../bus.ts';
import { messageOf } from '@usher/basics';
import { BusUnavailable, NoResponders, RemoteError } from '../errors.ts';
import { awaitReply, type Exchange } from '../exchange.ts';
import type { Link } from './link.ts';
import { INBOX_ROOT } from './options.ts';
import { createAssembler, decode, headersOf, send, split, type Part, type Whole } from './parts.ts';

/*
 * A request goes to the queue group on SUBJECT. If it has several parts, only the first does: the server that gets
 * it names itself in a reply, and the rest go to SUBJECT.part.SERVER. A caller that gives up says so on
 * SUBJECT.cancel. A reply's parts all go to the caller's inbox.
 */
const TIMEOUT = 'usher-timeout-ms';
const SEND_REST_TO = 'usher-send-rest-to';
const FAILED = 'usher-failed';
const NO_RESPONDERS = 503;
const QUEUE = 'usher';
const EMPTY = new Uint8Array();

/** The longest delay that Node's timers take. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

interface Pending extends Exchange<unknown> {
  readonly subject: string;
  rest: readonly Part[];
}

export function createCaller(link: Link, role: string): Bus['request'] {
  const caller = randomUUID();
  // The inbox names the kind of call, so that permissions can keep a sandbox from answering for a dispatcher.
  const inbox = (kind = ''): string => `${INBOX_ROOT}.${role}.${kind}.${caller}`;
  const pending = new Map<string, Pending>();
  const assemble = createAssembler();
  let count = 0;

  function receive(message: Msg, request: Pending): void {
    if (message.headers?.code === NO_RESPONDERS) return request.reject(new NoResponders(request.subject));
    const server = message.headers?.get(SEND_REST_TO);
    if (server && /^[\w-]+$/.test(server) && link.connection) {
      for (const part of request.rest)
        send(link.connection, `${request.subject}.part.${server}`, part, message.subject);
      request.rest = [];
      return;
    }
    const whole = assemble(message);
    if (whole?.first.headers?.has(FAILED)) request.reject(new RemoteError(request.subject, String(decode(whole))));
    else if (whole) request.resolve(decode(whole));
  }

  link.subscribe(`${inbox('*')}.*`, (message) => {
    const request = pending.get(message.subject);
    try {
      if (request) receive(message, request);
    } catch (error) {
      request?.reject(new RemoteError(request.subject, `the reply is malformed: ${messageOf(error)}`));
    }
  });
  link.onChange(() => pending.forEach(({ subject, reject }) => reject(new BusUnavailable(subject))));

  return ({ subject }, request, options) =>
    awaitReply(subject, options, (exchange) => {
      const { connection } = link;
      if (!connection || connection.isClosed()) throw new BusUnavailable(subject);
      const reply = `${inbox(subject.split('.')[1])}.${++count}`;
      const headers = { ...options.headers, [TIMEOUT]: `${Math.ceil(options.timeoutMs)}` };
      const [first, ...rest] = split(connection, subject, request, headers);
      send(connection, subject, first, reply);
      pending.set(reply, { ...(exchange as Exchange<unknown>), subject, rest });
      return (abandoned) => {
        pending.delete(reply);
        if (abandoned && !connection.isClosed()) connection.publish(`${subject}.cancel`, reply);
      };
    });
}

export function serveCall(link: Link, subject: string, handler: Handler<never, unknown>): () => Promise<void> {
  const server = randomUUID();
  const assemble = createAssembler();
  /** By reply subject, from a request's first part to its answer. */
  const taken = new Map<string, { controller: AbortController; ended: Promise<void>; end(): void; running?: true }>();

  function respond(reply: string, value: unknown, headers: Headers = {}): void {
    const { connection } = link;
    if (!connection || connection.isClosed()) return;
    for (const part of split(connection, subject, value, headers)) send(connection, reply, part);
  }

  function abandon(reply: string): void {
    const request = taken.get(reply);
    request?.controller.abort();
    if (!request?.running) request?.end();
  }

  function take(reply: string, timeoutMs: number): void {
    const timer = setTimeout(() => abandon(reply), Math.min(timeoutMs, MAX_TIMEOUT_MS));
    let release = (): void => {};
    const ended = new Promise<void>((resolve) => (release = resolve));
    const end = (): void => {
      clearTimeout(timer);
      taken.delete(reply);
      release();
    };
    taken.set(reply, { controller: new AbortController(), ended, end });
  }

  async function answer(whole: Whole): Promise<void> {
    const { reply = '' } = whole.first;
    const request = taken.get(reply);
    if (!request || request.running) return;
    request.running = true;
    const { signal } = request.controller;
    try {
      const value = await handler(decode(whole) as never, { headers: headersOf(whole.first), signal });
      if (!signal.aborted) respond(reply, value);
    } catch (error) {
      if (!signal.aborted) respond(reply, messageOf(error).slice(0, 65_536), { [FAILED]: 'true' });
    } finally {
      request.end();
    }
  }

  function begin(message: Msg): void {
    const { reply } = message;
    // Any other reply subject would let a caller publish there with this service's permissions.
    if (!reply?.startsWith(`${INBOX_ROOT}.`) || taken.has(reply) || !link.connection) return;
    take(reply, Number(message.headers?.get(TIMEOUT)) || 1);
    const whole = assemble(message);
    if (whole) void answer(whole);
    else send(link.connection, reply, { data: EMPTY, headers: { [SEND_REST_TO]: server } });
  }

  const cancellations = link.subscribe(`${subject}.cancel`, (message) => abandon(message.string()));
  const laterParts = link.subscribe(`${subject}.part.${server}`, (message) => {
    const whole = assemble(message);
    if (whole) void answer(whole);
  });
  const requests = link.subscribe(subject, begin, QUEUE);

  return async () => {
    await requests.drain();
    await Promise.all([...taken.values()].map(({ ended }) => ended));
    laterParts.unsubscribe();
    cancellations.unsubscribe();
  };
}
