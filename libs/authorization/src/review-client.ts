import { STATUS_CODES } from 'node:http';
import type { SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';
import { createHttpClient, parseStatus, readText, type Connection, type HttpResponse } from '@usher/kube';
import { isTimeout } from './clock.ts';
import { readAnswer, writeQuestion, type ReviewVersion } from './review.ts';
import { asError } from './verdict.ts';

/** An answer may echo its question, and the largest question is the 7 MB that a body may have. */
const MAX_ANSWER_BYTES = 8 * 1024 * 1024;
/** A reset, or a connection that closed before the answer. A refused one is not among them. */
const LOST_CONNECTION = new Set(['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET']);
const TRANSIENT_REASONS = new Set(['InternalError', 'Timeout', 'TooManyRequests', 'ServerTimeout']);

export interface Attempt {
  /** Aborts at the timeout, and when nobody waits for the answer any more. */
  readonly signal: AbortSignal;
  readonly timeoutMs: number;
  /** Sent along, such as trace context. */
  readonly headers?: Record<string, string>;
}

/** Asks once. Only a rejection with a `retryable` CallError is tried again. */
export type ReviewClient = (spec: SubjectAccessReviewSpec, attempt: Attempt) => Promise<SubjectAccessReviewStatus>;

export interface CallFailure {
  readonly message: string;
  readonly retryable?: boolean;
  readonly timedOut?: boolean;
  /** The wait that the server asked for. */
  readonly retryAfterMs?: number;
}

export class CallError extends Error {
  readonly failure: CallFailure;

  constructor(failure: CallFailure, options?: ErrorOptions) {
    super(failure.message, options);
    this.failure = failure;
  }
}

/** What the retry rules make of anything that a client rejects with. Plain data, so it can cross the bus. */
export function failureOf(error: unknown): CallFailure {
  if (error instanceof CallError) return error.failure;
  const { message, code = '' } = asError(error) as NodeJS.ErrnoException;
  const timedOut = isTimeout(error) || code === 'UND_ERR_CONNECT_TIMEOUT';
  return { message: message || code, retryable: LOST_CONNECTION.has(code), timedOut };
}

export interface HttpsReviewClient {
  readonly ask: ReviewClient;
  close(): Promise<void>;
}

/** Reads the credentials, and rejects if they are unusable or the server is not HTTPS. Dials nothing yet. */
export async function openReviewClient(connection: Connection, version: ReviewVersion): Promise<HttpsReviewClient> {
  const { protocol, pathname } = new URL(connection.server);
  if (protocol !== 'https:') throw new Error("an authorizer's server must be an https URL");
  if (version !== 'v1' && version !== 'v1beta1') throw new Error('the version must be v1 or v1beta1');
  const http = createHttpClient(connection);
  await http.prepare();
  return {
    async ask(spec, { signal, timeoutMs, headers }) {
      const response = await http.request({
        method: 'POST',
        path: `${pathname}?timeout=${formatDuration(timeoutMs)}`,
        headers: {
          ...headers,
          accept: 'application/json, */*',
          'content-type': 'application/json',
          'user-agent': 'usher',
        },
        body: writeQuestion(version, spec),
        signal,
      });
      const text = await readText(response, MAX_ANSWER_BYTES);
      if (response.statusCode > 206) throw new CallError(refusal(response, text));
      try {
        return readAnswer(version, text);
      } catch (cause) {
        throw new CallError({ message: `invalid answer: ${asError(cause).message}` }, { cause });
      }
    },
    close: () => http.close(),
  };
}

/** As client-go reads it: a Status in the body speaks for itself, and otherwise any 5xx but 503 is transient. */
function refusal({ statusCode, headers }: HttpResponse, body: string): CallFailure {
  const parsed = parseStatus(body);
  const status = parsed?.status === 'Failure' ? parsed : undefined;
  const header = String(headers['retry-after']);
  const delay = /^\d+$/.test(header) ? Number(header) : Number(status?.details?.retryAfterSeconds) || 0;
  const transient = status?.reason ? TRANSIENT_REASONS.has(status.reason) : statusCode >= 500 && statusCode !== 503;
  return {
    message: `the server answered ${statusCode}: ${status?.message ?? STATUS_CODES[statusCode] ?? 'unknown status'}`,
    retryable: transient || statusCode === 429 || delay > 0 || (statusCode >= 500 && header === '0'),
    timedOut: statusCode === 504,
    retryAfterMs: delay * 1000,
  };
}

/** As Go prints a duration of under a minute. */
function formatDuration(ms: number): string {
  return ms < 1000 ? `${ms}ms` : `${ms / 1000}s`;
}
