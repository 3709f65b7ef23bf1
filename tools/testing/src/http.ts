import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type ServerOptions } from 'node:https';
import { connect, type AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Dispatcher } from 'undici';
import type { Certificates } from './certificates.ts';

export interface Answer {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
  /** The parsed body, or undefined when it is not JSON. Large integers are exact only in `text`. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests pick answers apart without casts
  body: any;
}

export interface CallOptions {
  method?: Dispatcher.HttpMethod;
  /** A string or bytes go as they are, anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export type Call = (path: string, options?: CallOptions) => Promise<Answer>;

/** A client for one server. A call with a body is a POST unless it says otherwise. */
export function httpClient(url: string, tls: { ca?: string; cert?: string; key?: string } = {}): Call {
  let dispatcher: Dispatcher | undefined;
  return async (path, { method, body, headers, signal } = {}) => {
    // Loaded here, since nearly every test file imports this module and few need it.
    const { Agent, request } = await import('undici');
    dispatcher ??= new Agent({ connect: tls });
    const reply = await request(url + path, {
      dispatcher,
      signal,
      method: method ?? (body === undefined ? 'GET' : 'POST'),
      headers: body === undefined ? headers : { 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    const received = await reply.body.text();
    const isJson = received !== '' && String(reply.headers['content-type']).includes('json');
    return {
      status: reply.statusCode,
      headers: reply.headers,
      text: received,
      body: isJson ? JSON.parse(received) : undefined,
    };
  };
}

export interface TlsServer extends AsyncDisposable {
  url: string;
  stop(): Promise<void>;
}

/** What the handler returns is sent as JSON. If that is undefined, the response is left to the handler. */
export async function startTlsServer(
  { cert, key }: Certificates,
  handler: (body: string, request: IncomingMessage, response: ServerResponse) => unknown,
  options: ServerOptions = {},
): Promise<TlsServer> {
  const server = createServer({ cert, key, ...options }, async (incoming, response) => {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const answer = await handler(body, incoming, response);
    if (answer === undefined) return;
    response.setHeader('content-type', 'application/json');
    response.end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = async (): Promise<void> => {
    server.close().closeAllConnections();
  };
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, stop, [Symbol.asyncDispose]: stop };
}

/** Posts `count` reviews to a plain HTTP route as fast as it answers, by pipelining them on one connection. */
export async function postReviews(url: string, count: number, requestOf: (index: number) => object): Promise<void> {
  const { hostname, port, pathname } = new URL(url);
  const socket = connect(Number(port), hostname).setEncoding('latin1');
  const post = (index: number): string => {
    const body = JSON.stringify({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: requestOf(index),
    });
    return `POST ${pathname} HTTP/1.1\r\nhost: usher\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
  };
  let [sent, answered, rest] = [0, 0, ''];
  const sendMore = (): void => {
    const length = Math.min(200, count - sent);
    socket.write(Array.from({ length }, () => post(sent++)).join(''));
  };
  sendMore();
  for await (const chunk of socket) {
    const parts = (rest + chunk).split('HTTP/1.1 200 OK\r\n');
    rest = parts.pop() ?? '';
    if (/HTTP\/1\.1 [45]/.test(chunk)) break;
    answered += parts.length;
    if (answered === count) return;
    if (answered === sent) sendMore();
  }
  throw new Error(`only ${answered} of ${count} reviews were answered`);
}
