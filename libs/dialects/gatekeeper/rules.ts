// Gatekeeper matches by an object's kind, and kube-apiserver by its resource. These rules cover what a match can.
import type { Rule } from '@usher/admission';
import type { LabelSelector, SelectorRequirement } from '@usher/api';
import { BUILT_IN_RESOURCES, builtInResource, guessPlural } from '@usher/objects';
import { coversKind, isAny } from './match.ts';
import type { ApplyTo, KindsEntry, Match } from './types.ts';

export const WRITES = ['CREATE', 'UPDATE'];

const BUILT_IN_GROUPS = new Set(BUILT_IN_RESOURCES.map(({ group }) => group));

/** The subresources of Gatekeeper's stock webhook, by their group, with the group and kind of what is sent to them. */
const SUBRESOURCES: [group: string, resources: string[], sentGroup: string, sentKind: string][] = [
  ['', ['pods/ephemeralcontainers', 'pods/resize'], '', 'Pod'],
  ['', ['pods/binding'], '', 'Binding'],
  ['', ['pods/eviction'], 'policy', 'Eviction'],
  ['', ['services/status'], '', 'Service'],
  ['', ['replicationcontrollers/scale'], 'autoscaling', 'Scale'],
  ['apps', ['deployments/scale', 'replicasets/scale', 'statefulsets/scale'], 'autoscaling', 'Scale'],
];

/** What a CONNECT to each sends. */
const CONNECTIONS = {
  'pods/attach': 'PodAttachOptions',
  'pods/exec': 'PodExecOptions',
  'pods/portforward': 'PodPortForwardOptions',
  'pods/proxy': 'PodProxyOptions',
  'nodes/proxy': 'NodeProxyOptions',
  'services/proxy': 'ServiceProxyOptions',
};

const NEVER_STORED = new Set(['Eviction', 'Scale', ...Object.values(CONNECTIONS)]);

/** Only its definition knows a custom kind's plural, so all of its group is asked for. */
function resourcesOf(group: string, kind: string): string[] {
  if (group.includes('.') && !BUILT_IN_GROUPS.has(group)) return ['*'];
  if (NEVER_STORED.has(kind)) return [];
  const known = group === '*' ? BUILT_IN_RESOURCES.find((each) => each.kind === kind) : builtInResource(group, kind);
  if (known) return [known.resource];
  // A built-in group may have kinds that are older or newer than Usher's table.
  return [group === '*' ? '*' : guessPlural(kind)];
}

function ruleFor(group: string, versions: string[], kinds: string[] | undefined, operations: string[]): Rule[] {
  const resources = isAny(kinds) ? ['*'] : [...new Set(kinds?.flatMap((kind) => resourcesOf(group, kind)))];
  if (resources.length === 0 || operations.length === 0) return [];
  return [
    { operations, apiGroups: [group], apiVersions: versions, resources: resources.includes('*') ? ['*'] : resources },
  ];
}

export function rulesForKinds(entries: readonly KindsEntry[] | undefined, operations: string[]): Rule[] {
  return (entries ?? [{}]).flatMap(({ apiGroups = [], kinds }) =>
    (apiGroups.length === 0 || isAny(apiGroups) ? ['*'] : apiGroups).flatMap((group) =>
      ruleFor(group, ['*'], kinds, operations),
    ),
  );
}

export function rulesForApplyTo({ groups = [], versions = [], kinds }: ApplyTo, operations: string[]): Rule[] {
  return groups.flatMap((group) => ruleFor(group, versions.includes('*') ? ['*'] : versions, kinds, operations));
}

/** `listed` are the operations of the constraint's template. */
export function rulesForConstraint({ kinds }: Match, listed: readonly string[] = ['*']): Rule[] {
  const operations = operationsOf(listed);
  const writes = operations.filter((each) => WRITES.includes(each));
  const subresources = SUBRESOURCES.filter(
    ([, , group, kind]) => writes.length > 0 && coversKind(kinds, { group, kind }),
  );
  // To name such a kind is to ask for CONNECT, which alone can bring it.
  const asksFor = (kind: string): boolean =>
    listed.includes('CONNECT') || (listed.includes('*') && Boolean(kinds?.some((each) => each.kinds?.includes(kind))));
  const connections = Object.entries(CONNECTIONS).flatMap(([resource, kind]) =>
    asksFor(kind) && coversKind(kinds, { group: '', kind }) ? resource : [],
  );
  return [
    ...rulesForKinds(kinds, operations),
    ...subresources.map(([group, resources]) => ({
      operations: writes,
      apiGroups: [group],
      apiVersions: ['*'],
      resources,
    })),
    ...(connections.length > 0
      ? [{ operations: ['CONNECT'], apiGroups: [''], apiVersions: ['*'], resources: connections }]
      : []),
  ];
}

/** Those on whole objects. As with the stock webhook, DELETE is not among them unless it is named. */
export function operationsOf(listed: readonly string[] = ['*']): string[] {
  return [...new Set(listed.flatMap((each) => (each === '*' ? WRITES : each === 'CONNECT' ? [] : each)))];
}

/** Keeps kube-apiserver from asking about namespaces that cannot match, so that they do not depend on Usher. */
export function namespaceSelectorFor(match: Match, exempt: readonly string[]): LabelSelector | undefined {
  const key = 'kubernetes.io/metadata.name';
  const isName = (glob: string): boolean => /^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/.test(glob);
  const excluded = [...new Set([...(match.excludedNamespaces ?? []), ...exempt])].filter(isName);
  // The old labels of a Namespace count too, which a selector cannot say.
  const own = coversKind(match.kinds, { group: '', kind: 'Namespace' }) ? undefined : match.namespaceSelector;
  const matchExpressions: SelectorRequirement[] = [...(own?.matchExpressions ?? [])];
  if (match.namespaces?.every(isName)) matchExpressions.push({ key, operator: 'In', values: match.namespaces });
  if (excluded.length > 0) matchExpressions.push({ key, operator: 'NotIn', values: excluded });
  return matchExpressions.length > 0 ? { ...own, matchExpressions } : own;
}
