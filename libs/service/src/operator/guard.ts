import { createHash, timingSafeEqual } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import { isIPv4 } from 'node:net';
import { messageOf } from '@usher/basics';
import { CommandError, type Address } from '../service.ts';

/** An answer other than 200. Its message reaches the caller. */
export class RouteError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** `status` is the one route that needs no token unless there is one, wherever it listens. */
export type Access = 'status' | 'read' | 'write';

export interface GuardOptions {
  listen: Address;
  operatorTokenFile?: string | undefined;
}

export function readToken(file: string): string {
  const token = readFileSync(file, 'utf8').trim();
  if (/^[!-~]+$/.test(token)) return token;
  throw new CommandError(`${file} must hold one token: a line of ASCII without spaces`);
}

const isLoopback = (host: string): boolean =>
  /^(localhost|::1|\[::1\])$/i.test(host) || (isIPv4(host) && host.startsWith('127.'));

/** Digests have one length, so the comparison's time tells nothing of the token's either. */
const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** The file is read for each request, so that a rotated token needs no restart. */
function checkToken(file: string, { authorization = '' }: IncomingHttpHeaders): void {
  let token: string;
  try {
    token = readToken(file);
  } catch {
    throw new RouteError(503, 'the server cannot read its --operator-token-file');
  }
  const offered = /^Bearer +(.+)$/i.exec(authorization)?.[1];
  if (offered === undefined) throw new RouteError(401, 'this needs the operator token');
  if (!timingSafeEqual(digest(offered), digest(token))) throw new RouteError(401, 'the operator token is wrong');
}

/** The result throws a `RouteError` for a request that may not have that access. */
export function createGuard({
  listen,
  operatorTokenFile: file,
}: GuardOptions): (access: Access, headers: IncomingHttpHeaders) => void {
  try {
    if (file) readToken(file);
  } catch (cause) {
    throw new CommandError(`--operator-token-file: ${messageOf(cause)}`, 2, { cause });
  }
  return (access, headers) => {
    if (file) return checkToken(file, headers);
    if (access === 'status') return;
    if (!isLoopback(listen.host)) {
      throw new RouteError(404, 'beyond loopback, this route exists only with --operator-token-file');
    }
    // Another site's page can reach loopback by pointing its own name there, but cannot choose this header.
    if (!isLoopback(headers.host?.replace(/:\d+$/, '') ?? '')) {
      throw new RouteError(403, 'without --operator-token-file, the Host must be localhost or a loopback address');
    }
    if (access === 'write') throw new RouteError(403, 'a change needs a server with --operator-token-file');
  };
}
