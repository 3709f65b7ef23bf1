// Which hooks judge the Pod of which workloads.
import { WORKLOADS_ANNOTATION, type PolicyDefaults } from '@usher/manifests';
import { reachesPodsByName, type ExceptionDefinition } from '../exceptions/definition.ts';
import { annotationOf, namesOf, type HookDefinition, type MatchCriteria, type Rule } from '../hooks.ts';

/** Each workload's resource, with its API group. */
export const WORKLOADS: ReadonlyMap<string, string> = new Map([
  ['deployments', 'apps'],
  ['statefulsets', 'apps'],
  ['daemonsets', 'apps'],
  ['replicasets', 'apps'],
  ['replicationcontrollers', ''],
  ['jobs', 'batch'],
  ['cronjobs', 'batch'],
]);

/** Those that a controller makes for another workload, and that anyone else can name as that controller would. */
export const MIDDLE_WORKLOADS: readonly string[] = ['replicasets', 'jobs'];

/** A hook judges every workload if it is asked to, and else only those that could borrow an exception's name. */
export type Reach = 'all' | 'borrowers';

const has = (listed: readonly string[] | undefined, ...wanted: string[]): boolean =>
  listed?.some((each) => each === '*' || wanted.includes(each)) ?? false;

const coversNewPods = ({ operations, apiGroups, resources }: Rule): boolean =>
  has(operations, 'CREATE') && has(apiGroups, '') && has(resources, 'pods', 'pods/*', '*/*');

export function reachOf(
  defaults: PolicyDefaults | undefined,
  exceptions: readonly ExceptionDefinition[],
): (hook: HookDefinition) => Reach | undefined {
  const excusedByName = new Set(exceptions.filter(reachesPodsByName).flatMap(({ policies }) => policies));
  return (hook) => {
    // A webhook may have side effects, and is never asked about a Pod that does not exist.
    if (hook.phase !== 'validate' || hook.runsIn === 'dispatcher') return undefined;
    const annotation = annotationOf(hook, WORKLOADS_ANNOTATION);
    const isAsked = annotation === 'true' || (annotation !== 'false' && defaults?.workloads === true);
    const reach = isAsked ? 'all' : namesOf(hook).some((name) => excusedByName.has(name)) ? 'borrowers' : undefined;
    return reach && hook.match.resourceRules?.some(coversNewPods) ? reach : undefined;
  };
}

/** The requests that a hook needs on top of its own. What it selects Pods by says nothing of their workload. */
export function onWorkloads(hook: HookDefinition, reach: Reach): HookDefinition {
  const resources = reach === 'all' ? [...WORKLOADS.keys()] : MIDDLE_WORKLOADS;
  const resourceRules = [...new Set(resources.map((each) => WORKLOADS.get(each) as string))].map((group) => ({
    operations: ['CREATE', 'UPDATE'],
    apiGroups: [group],
    apiVersions: ['v1'],
    resources: resources.filter((each) => WORKLOADS.get(each) === group),
    scope: '*',
  }));
  const inNamespaces = (match: MatchCriteria | undefined): MatchCriteria => ({
    namespaceSelector: match?.namespaceSelector,
  });
  return {
    ...hook,
    match: { ...inNamespaces(hook.match), resourceRules },
    matchConditions: undefined,
    bindings: hook.bindings?.map((binding) => ({ ...binding, match: inNamespaces(binding.match) })),
  };
}
