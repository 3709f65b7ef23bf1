import type { IncomingMessage } from 'node:http';
import { ReviewBody } from './review-body.ts';

/** An object and its old version at kube-apiserver's limit of 3 MiB each, and 1 MiB for the envelope. */
export const MAX_BODY_BYTES = 7 * 1024 * 1024;

/**
 * Closing a socket with unread bytes resets it, and the client loses the 413. So an oversized body is
 * read to its end and thrown away, unless it is longer than this.
 */
const MAX_DISCARDED_BYTES = 64 * 1024 * 1024;

export type BodyFailure = 'too-large' | 'too-slow' | 'no-room';

export interface BodyLimits {
  /** On the clock of `performance.now()`. */
  deadline: number;
  /** Asked for each chunk: whether the process may hold that many more bytes. */
  reserve(bytes: number): boolean;
}

/** Nearly every body arrives with its headers, so one timer looks after all those that are being read. */
const reading = new Map<() => void, number>();
const SWEEP_MS = 100;
let sweeper: NodeJS.Timeout | undefined;

function sweep(): void {
  const now = performance.now();
  for (const [giveUp, deadline] of reading) if (deadline <= now) giveUp();
  sweeper = reading.size > 0 ? setTimeout(sweep, SWEEP_MS) : undefined;
}

/** Calls exactly one of the two callbacks, or neither if the client hangs up. Callbacks keep promises off this path. */
export function readBody(
  request: IncomingMessage,
  limits: BodyLimits,
  onBody: (body: ReviewBody) => void,
  onFailure: (failure: BodyFailure) => void,
): void {
  const declared = Number(request.headers['content-length'] ?? 0);
  if (declared > MAX_DISCARDED_BYTES) return onFailure('too-large');

  const chunks: Buffer[] = [];
  let size = 0;
  let failure: BodyFailure | undefined = declared > MAX_BODY_BYTES ? 'too-large' : undefined;
  let isOver = false;
  const finish = (outcome: BodyFailure | undefined): void => {
    if (isOver) return;
    isOver = true;
    reading.delete(giveUp);
    if (outcome) onFailure(outcome);
    else onBody(new ReviewBody(chunks, size));
  };
  const giveUp = (): void => finish(failure ?? 'too-slow');
  reading.set(giveUp, limits.deadline);
  sweeper ??= setTimeout(sweep, SWEEP_MS);

  request.on('data', (chunk: Buffer) => {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) failure = 'too-large';
    else if (!failure && !isOver && !limits.reserve(chunk.length)) failure = 'no-room';
    if (!failure) chunks.push(chunk);
    else if (size > MAX_DISCARDED_BYTES) finish(failure);
  });
  request.on('end', () => finish(failure));
  request.on('error', () => {
    isOver = true;
    reading.delete(giveUp);
  });
}
