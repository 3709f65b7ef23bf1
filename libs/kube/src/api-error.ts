import type { Status } from '@usher/api';
import { isJsonObject, type Json } from '@usher/json';

/** The server's refusal. */
export class ApiError extends Error {
  readonly code: number;
  readonly status: Status;
  /** From the `Retry-After` header. */
  readonly retryAfterSeconds: number | undefined;

  constructor(code: number, status: Status, retryAfterSeconds?: number) {
    super(status.message || `the server answered with status ${code}`);
    this.code = code;
    this.status = status;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

export function hasStatus(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

export function isNotFound(error: unknown): boolean {
  return hasStatus(error, 404);
}

/** The Status that a body holds, if it is one. */
export function parseStatus(text: string): Status | undefined {
  try {
    const body = JSON.parse(text) as Json;
    return isJsonObject(body) && body.kind === 'Status' ? (body as Status) : undefined;
  } catch {
    return undefined;
  }
}
