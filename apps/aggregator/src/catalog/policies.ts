import type { HookDefinition } from '@usher/admission';
import type { Origins } from '@usher/fleet';
import type { Json } from '@usher/json';
import { stringifyYaml } from '@usher/manifests';
import { pageOf, RouteError, type Page, type Query } from '@usher/service';
import type { Counts } from '../counts/counts.ts';
import type { Catalog, Listing, Policy } from './catalog.ts';
import { describeException, type ExceptionRow } from './exceptions.ts';

const COUNTS = ['evaluated', 'denied', 'warned', 'audited', 'mutated', 'excepted', 'erred'] as const;
const SORTS = [...COUNTS, 'time'];

export interface PolicyRow extends Listing {
  /** Reviews, summed over all evaluators. `evaluated` are those that it matched. */
  readonly counts: Record<(typeof COUNTS)[number], number>;
  /** Null until a run has been timed. */
  readonly meanSeconds: number | null;
  readonly exceptionCount: number;
  /** Why it does not run. */
  readonly problem?: string | undefined;
  /** Which of its requests kube-apiserver does not send. Absent when no watcher can tell. */
  readonly gaps?: readonly string[] | undefined;
}

/** What `GET /policies` answers. */
export interface PolicyPage extends Page<PolicyRow> {
  readonly version: string;
  /** Of the whole version, whatever the filters. */
  readonly formats: Record<string, number>;
}

export interface PolicyDetail extends PolicyRow {
  readonly messages: readonly string[];
  readonly hook?: Omit<HookDefinition, 'source' | 'template' | 'messages'> | undefined;
  /** Where a watcher's files define it now, as `FILE:LINE`. */
  readonly file?: string | undefined;
  /** As YAML, with its defaults. */
  readonly source?: string | undefined;
  readonly exceptions: readonly ExceptionRow[];
}

/** What `GET /policy` answers. Policies of different kinds can share a name. */
export interface PolicyReport {
  readonly version: string;
  readonly policies: readonly PolicyDetail[];
}

/** With these, one answer stays small whatever a policy holds. */
const MAX_SOURCE_LENGTH = 100_000;
const MAX_LISTED = 50;
const MAX_NAMESAKES = 5;

function gapsOf({ hook, listing }: Policy, { gaps }: Origins): string[] | undefined {
  return hook && gaps?.flatMap(({ kind, name, text }) => (kind === listing.kind && name === listing.name ? text : []));
}

function meanSecondsOf(policy: Policy, counts: Counts): number | null {
  const { timed, seconds = 0 } = counts.of(policy.row);
  return timed ? seconds / timed : null;
}

function rowOf(policy: Policy, catalog: Catalog, counts: Counts, origins: Origins): PolicyRow {
  const figures = counts.of(policy.row);
  return {
    ...policy.listing,
    counts: Object.fromEntries(COUNTS.map((name) => [name, figures[name] ?? 0])) as PolicyRow['counts'],
    meanSeconds: meanSecondsOf(policy, counts),
    exceptionCount: catalog.exceptionsOf(policy).length,
    problem: counts.problems().get(policy.row),
    gaps: gapsOf(policy, origins),
  };
}

export function listPolicies(catalog: Catalog, counts: Counts, origins: Origins, query: Query): PolicyPage {
  const { search = '', format, action, troubled, sort } = query;
  if (sort && !SORTS.includes(sort)) throw new RouteError(400, `sort must be one of ${SORTS.join(', ')}`);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const uncovered = new Set(origins.gaps?.map(({ kind, name }) => `${kind} ${name}`));
  const problems = counts.problems();
  const isTroubled = ({ row, listing: { kind, name, actions } }: Policy): boolean =>
    problems.has(row) || uncovered.has(`${kind} ${name}`) || actions.length === 0 || Boolean(counts.of(row)['erred']);
  let found = catalog.policies.filter(
    (policy) =>
      (!format || policy.listing.format === format) &&
      (!action || policy.listing.actions.includes(action)) &&
      words.every((word) => policy.words.includes(word)) &&
      (!troubled || isTroubled(policy)),
  );
  if (sort) {
    const weigh = (policy: Policy): number =>
      (sort === 'time' ? meanSecondsOf(policy, counts) : counts.of(policy.row)[sort]) ?? 0;
    const weighed = found.map((policy) => ({ policy, weight: weigh(policy) }));
    found = weighed.sort((a, b) => b.weight - a.weight).map(({ policy }) => policy);
  }
  const formats: PolicyPage['formats'] = {};
  for (const { listing } of catalog.policies) formats[listing.format] = (formats[listing.format] ?? 0) + 1;
  const page = pageOf(found, query);
  const items = page.items.map((policy) => rowOf(policy, catalog, counts, origins));
  return { version: catalog.version, formats, ...page, items };
}

function sourceOf({ source, hook, listing }: Policy, catalog: Catalog): string | undefined {
  const resources = [source, hook?.template].flatMap((each) => (each && catalog.resourceOf(each, listing.tier)) ?? []);
  const text = resources
    .map(({ tier: _, apiVersion, kind, metadata, ...rest }) =>
      stringifyYaml({ apiVersion, kind, metadata, ...rest } as unknown as Json),
    )
    .join('---\n');
  if (!text) return undefined;
  return text.length > MAX_SOURCE_LENGTH ? `${text.slice(0, MAX_SOURCE_LENGTH)}\n# The rest is left out.\n` : text;
}

export function policiesNamed(catalog: Catalog, name: string | undefined): Policy[] {
  if (!name) throw new RouteError(400, 'give a name');
  const found = catalog.policies.filter(({ listing, hook }) => listing.name === name || hook?.name === name);
  if (found.length === 0) throw new RouteError(404, `the live version has no policy ${JSON.stringify(name)}`);
  return found.slice(0, MAX_NAMESAKES);
}

export function describePolicy(policy: Policy, catalog: Catalog, counts: Counts, origins: Origins): PolicyDetail {
  const { source: _source, template: _template, messages: _messages, ...hook } = policy.hook ?? ({} as HookDefinition);
  return {
    ...rowOf(policy, catalog, counts, origins),
    messages: policy.messages.slice(0, MAX_LISTED),
    hook: policy.hook && { ...hook, bindings: hook.bindings?.slice(0, MAX_LISTED) },
    file: policy.listing.tier === 'api' ? undefined : origins.file,
    source: sourceOf(policy, catalog),
    exceptions: catalog
      .exceptionsOf(policy)
      .slice(0, MAX_LISTED)
      .map((each) => describeException(each, counts)),
  };
}
