import { EXPIRY_NOTICE_MS, type ExceptionDefinition } from '@usher/admission';
import { pageOf, RouteError, type Page, type Query } from '@usher/service';
import type { Counts } from '../counts/counts.ts';
import { exceptionRow } from '../counts/rows.ts';
import type { Catalog } from './catalog.ts';

export interface ExceptionRow extends Omit<ExceptionDefinition, 'source'> {
  readonly kind: string;
  /** `expiring` is the last two weeks, in which clients are warned. */
  readonly state: 'active' | 'expiring' | 'expired';
  /** Reviews that it has excused, summed over all evaluators. */
  readonly uses: number;
}

/** What `GET /exceptions` answers. */
export interface ExceptionPage extends Page<ExceptionRow> {
  readonly version: string;
  /** Of the whole version, whatever the filters. */
  readonly states: Record<'all' | 'expiring' | 'expired' | 'unused', number>;
}

export function describeException({ source, ...exception }: ExceptionDefinition, counts: Counts): ExceptionRow {
  const left = exception.expires ? Date.parse(exception.expires) - Date.now() : Infinity;
  return {
    ...exception,
    kind: source.kind,
    state: left <= 0 ? 'expired' : left <= EXPIRY_NOTICE_MS ? 'expiring' : 'active',
    uses: counts.of(exceptionRow(exception.name))['uses'] ?? 0,
  };
}

export function listExceptions({ version, exceptions }: Catalog, counts: Counts, query: Query): ExceptionPage {
  const { search = '', state = 'all' } = query;
  const all = exceptions.map((each) => describeException(each, counts));
  const [expiring, expired] = [
    all.filter((each) => each.state === 'expiring'),
    all.filter((each) => each.state === 'expired'),
  ];
  const groups = { all, expiring, expired, unused: all.filter((each) => each.uses === 0 && each.state !== 'expired') };
  if (!Object.hasOwn(groups, state))
    throw new RouteError(400, `state must be one of ${Object.keys(groups).join(', ')}`);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = groups[state as keyof typeof groups].filter(({ name, reason, policies, match }) => {
    const text = [name, reason, policies, match?.namespaces, match?.kinds, match?.names].join('\n').toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const states = { all: all.length, expiring: expiring.length, expired: expired.length, unused: groups.unused.length };
  return { version, states, ...pageOf(found, query) };
}
