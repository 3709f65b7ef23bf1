// `spec.match` and `applyTo`.
import { compileSelector, selectsEverything, type GroupVersionKind } from '@usher/api';
import type { Facts, World } from './subject.ts';
import type { ApplyTo, KindsEntry, Match } from './types.ts';

/** Says which field does not hold, or nothing if all do. Throws what a look-up throws. */
export type Matcher = (facts: Facts, world: World) => string | undefined;

/** The message starts with Gatekeeper's words for it. */
export class MatchError extends Error {}

function compileGlob(glob: string): (name: string) => boolean {
  const core = glob.replace(/^\*|\*$/g, '');
  if (glob.startsWith('*')) return glob.endsWith('*') ? (name) => name.includes(core) : (name) => name.endsWith(core);
  return glob.endsWith('*') ? (name) => name.startsWith(core) : (name) => name === core;
}

export function compileGlobs(globs: readonly string[]): (name: string) => boolean {
  const exact = new Set(globs.filter((glob) => !glob.includes('*')));
  const wild = globs.filter((glob) => glob.includes('*')).map(compileGlob);
  return (name) => exact.has(name) || wild.some((matches) => matches(name));
}

export const isAny = (names: readonly string[] | undefined): boolean => !names || names.includes('*');

export function coversKind(
  entries: readonly KindsEntry[] | undefined,
  { group, kind }: Omit<GroupVersionKind, 'version'>,
): boolean {
  return (
    entries?.some(
      ({ apiGroups, kinds }) =>
        (isAny(kinds) || kinds?.includes(kind)) && (isAny(apiGroups) || apiGroups?.includes(group)),
    ) ?? true
  );
}

export function appliesTo({ groups, versions, kinds }: ApplyTo, { group, version, kind }: GroupVersionKind): boolean {
  return Boolean(kinds?.includes(kind) && groups?.includes(group) && versions?.includes(version));
}

export function kindsOf(entries: readonly ApplyTo[] = []): GroupVersionKind[] {
  return entries.flatMap(({ groups = [], versions = [], kinds = [] }) =>
    groups.flatMap((group) => versions.flatMap((version) => kinds.map((kind) => ({ group, version, kind })))),
  );
}

/** The name by which an object counts as in a namespace. Empty if no rule on namespaces concerns it. */
export const homeOf = ({ isNamespace, name, namespace }: Facts): string => (isNamespace ? name : namespace);

type Test = (facts: Facts, world: World) => boolean;

function ofKinds(entries: readonly KindsEntry[]): Test {
  const [only] = entries;
  const [group, kind] = [only?.apiGroups?.[0], only?.kinds?.[0]];
  // Most constraints name one kind, and a constraint is seldom asked about another.
  return (facts) => (facts.kind === kind && facts.group === group) || coversKind(entries, facts);
}

function inNamespaces(globs: readonly string[], wanted: boolean): Test {
  const isListed = compileGlobs(globs);
  return (facts) => !(facts.isNamespace || facts.namespace) || isListed(homeOf(facts)) === wanted;
}

function withLabels(selector: Match['labelSelector']): Test {
  const selects = compileSelector(selector);
  return ({ labels }) => selects(labels);
}

function withNamespaceLabels(selector: Match['namespaceSelector']): Test {
  const selects = compileSelector(selector);
  return ({ isNamespace, labels, namespace }, world) => {
    if (isNamespace || !namespace) return !isNamespace || selects(labels);
    const found = world.namespace(namespace);
    if (found) return selects(found.metadata.labels);
    throw new MatchError(
      'unable to match constraints: namespace selector for namespace-scoped object but missing Namespace',
    );
  };
}

function named(glob: string): Test {
  const matches = compileGlob(glob);
  return ({ name, generateName }) => matches(name) || (glob.endsWith('*') && matches(generateName));
}

export function compileMatch(match: Match): Matcher {
  const { kinds, scope = '*', namespaces, excludedNamespaces, labelSelector, namespaceSelector, name } = match;
  const { source = 'All' } = match;
  // The one that needs a look-up comes last.
  const tests: Record<keyof Match, Test | false | undefined> = {
    kinds: kinds && ofKinds(kinds),
    scope: scope !== '*' && (({ namespace }) => Boolean(namespace) === (scope === 'Namespaced')),
    source: source !== 'All' && ((facts) => facts.source === source),
    namespaces: namespaces && inNamespaces(namespaces, true),
    excludedNamespaces: excludedNamespaces && inNamespaces(excludedNamespaces, false),
    name: name !== undefined && named(name),
    labelSelector: !selectsEverything(labelSelector) && withLabels(labelSelector),
    namespaceSelector: !selectsEverything(namespaceSelector) && withNamespaceLabels(namespaceSelector),
  };
  const given = Object.entries(tests).flatMap(([field, test]) =>
    test ? [{ test, miss: `match.${field} leaves it out` }] : [],
  );
  return (facts, world) => {
    for (const { test, miss } of given) if (!test(facts, world)) return miss;
    return undefined;
  };
}
