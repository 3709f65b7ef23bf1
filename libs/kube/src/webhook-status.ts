import { parseStatus } from './api-error.ts';
import type { HttpResponse } from './http-client.ts';

/** As much of an error page as client-go quotes. */
const MAX_QUOTED = 2048;

const MESSAGES: Readonly<Record<number, string>> = {
  400: 'the server rejected our request for an unknown reason',
  401: 'the server has asked for the client to provide credentials',
  404: 'the server could not find the requested resource',
  405: 'the server does not allow this method on the requested resource',
  409: 'the server reported a conflict',
  422: 'the server rejected our request due to an error in our request',
  429: 'the server has received too many requests and has asked us to try again later',
  503: 'the server is currently unable to handle the request',
  504: 'the server was unable to return a response in the time allotted, but may still be processing the request',
};

/** What kube-apiserver says of a webhook's HTTP error. */
export function describeStatus({ statusCode: code, headers }: HttpResponse, body: string): string {
  const isText = String(headers['content-type'] ?? 'text/').startsWith('text/');
  const quoted = isText ? body.slice(0, MAX_QUOTED).trim() : 'unknown';
  const known = parseStatus(body)?.message?.slice(0, MAX_QUOTED) ?? MESSAGES[code];
  if (known) return known;
  if (code === 403 || code === 406 || code === 415) return quoted;
  return code >= 500
    ? `an error on the server (${JSON.stringify(quoted)}) has prevented the request from succeeding`
    : `the server responded with the status code ${code} but did not return more information`;
}
