import { parseDuration, RouteError, wholeParameter, type Query } from '@usher/service';
import { RESULTS, type Result } from './record.ts';

/** All that is given must hold. */
export interface Filter {
  readonly uid?: string | undefined;
  readonly namespace?: string | undefined;
  /** A trailing `*` makes it a prefix. */
  readonly name?: string | undefined;
  readonly policy?: string | undefined;
  readonly exception?: string | undefined;
  readonly user?: string | undefined;
  readonly result?: Result | undefined;
  /** Milliseconds since 1970. */
  readonly since?: number | undefined;
  /** Places in the log, from an earlier page. */
  readonly before?: number | undefined;
  readonly after?: number | undefined;
  readonly limit: number;
}

const PARAMETERS = [
  'uid',
  'namespace',
  'name',
  'policy',
  'exception',
  'user',
  'result',
  'since',
  'before',
  'after',
  'limit',
];

const DEFAULT_LIMIT = 100;
export const MAX_LIMIT = 1000;

function refuse(message: string): never {
  throw new RouteError(400, message);
}

function moment(text: string, now: number): number {
  // A + that was not escaped arrives as a space.
  const time = /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[ +-]\d\d:\d\d))?$/.test(text) ? Date.parse(text.replace(' ', '+')) : NaN;
  try {
    return Number.isNaN(time) ? now - parseDuration(text) : time;
  } catch {
    return refuse('since must be a duration such as 15m, or a time with its zone such as 2027-03-01T12:00:00Z');
  }
}

export function readFilter(query: Query, now: number): Filter {
  // A misspelt filter would otherwise answer with everything.
  const unknown = Object.keys(query).find((name) => !PARAMETERS.includes(name));
  if (unknown) refuse(`there is no filter ${JSON.stringify(unknown)}; use ${PARAMETERS.join(', ')}`);
  const { result, since } = query;
  const count = wholeParameter(query, 'limit') ?? DEFAULT_LIMIT;
  return {
    ...query,
    result:
      result === undefined
        ? result
        : (RESULTS.find((each) => each === result) ?? refuse(`result must be one of ${RESULTS.join(', ')}`)),
    since: since === undefined ? since : moment(since, now),
    before: wholeParameter(query, 'before'),
    after: wholeParameter(query, 'after'),
    limit: count > 0 ? Math.min(count, MAX_LIMIT) : refuse('limit must be at least 1'),
  };
}
