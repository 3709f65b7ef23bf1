import { RouteError } from './guard.ts';
import type { Query } from './routes.ts';

export interface Page<Item> {
  /** How many there are on all pages. */
  readonly total: number;
  readonly offset: number;
  readonly items: readonly Item[];
}

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 500;

export function wholeParameter(query: Query, name: string): number | undefined {
  const text = query[name];
  if (text === undefined || /^\d{1,15}$/.test(text)) return text === undefined ? text : Number(text);
  throw new RouteError(400, `${name} must be a whole number`);
}

/** The part of a list that `offset` and `limit` ask for. */
export function pageOf<Item>(all: readonly Item[], query: Query): Page<Item> {
  const offset = wholeParameter(query, 'offset') ?? 0;
  const limit = Math.min(wholeParameter(query, 'limit') ?? DEFAULT_LIMIT, MAX_LIMIT);
  return { total: all.length, offset, items: all.slice(offset, offset + limit) };
}
