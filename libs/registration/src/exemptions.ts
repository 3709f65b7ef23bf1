import type { LabelSelector } from '@usher/api';
import type { NamedExpression, Rule } from '@usher/manifests';
import { NAME_LABEL } from './hooks.ts';

/** What must work while Usher is down. kube-apiserver vouches for each of these facts; a client cannot choose them. */
export interface Exemptions {
  readonly namespaces: readonly string[];
  readonly users: readonly string[];
  readonly controlPlane: boolean;
}

export function defaultExemptions(ownNamespace: string): Exemptions {
  return { namespaces: ['kube-node-lease', 'kube-system', ownNamespace], users: [], controlPlane: true };
}

/** From the flags of these names. */
export function exemptionsFrom(
  flags: { exemptNamespace?: string[]; exemptUser?: string[]; defaultExemptions: boolean },
  ownNamespace: string,
): Exemptions {
  const defaults = flags.defaultExemptions ? defaultExemptions(ownNamespace) : undefined;
  return {
    namespaces: [...(defaults?.namespaces ?? []), ...(flags.exemptNamespace ?? [])],
    users: flags.exemptUser ?? [],
    controlPlane: defaults?.controlPlane ?? false,
  };
}

/** A CEL list. JSON's string escapes are CEL's too. */
export const listLiteral = (names: readonly string[]): string => JSON.stringify([...new Set(names)].sort());

export const CONTROL_PLANE_USERS = "['system:kube-controller-manager', 'system:kube-scheduler']";
export const CONTROL_PLANE_GROUPS = "['system:nodes', 'system:bootstrappers', 'system:serviceaccounts:kube-system']";

/** Controllers also create tenants' Pods, so they are exempt only outside namespaces. */
const CONTROL_PLANE =
  "!(request.userInfo.username == 'system:apiserver' || (!has(request.namespace) && " +
  `(request.userInfo.username in ${CONTROL_PLANE_USERS} || ` +
  `(has(request.userInfo.groups) && request.userInfo.groups.exists(g, g in ${CONTROL_PLANE_GROUPS})))))`;

/** Before 1.37, a webhook on `*` is asked about token and access reviews, which are all that these groups hold. */
const REVIEWS = "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])";

const outsideNamespaces = (list: string): string => `!(has(request.namespace) && request.namespace in ${list})`;
const otherUsers = (list: string): string => `!(request.userInfo.username in ${list})`;

/** Namespaced, and never written by kube-apiserver itself. */
const WORKLOADS = new Map([
  ['', ['pods', 'podtemplates', 'replicationcontrollers']],
  ['apps', ['daemonsets', 'deployments', 'replicasets', 'statefulsets']],
  ['batch', ['cronjobs', 'jobs']],
]);
const WORKLOAD_RESOURCES = new Set([...WORKLOADS.values()].flat());

function coversOnlyWorkloads({ apiGroups, resources }: Rule): boolean {
  return (
    apiGroups.every((group) => WORKLOADS.has(group)) &&
    resources.every((resource) => WORKLOAD_RESOURCES.has(resource.split('/')[0] ?? ''))
  );
}

interface ExemptionFields {
  namespaceSelector?: LabelSelector;
  matchConditions?: NamedExpression[];
}

/**
 * A selector costs kube-apiserver less than CEL, but it will not do for Namespaces themselves: one that is created
 * with `generateName` still has the name label that its author wrote while it is being mutated.
 */
export function exemptionFields({ namespaces, users, controlPlane }: Exemptions, rules: Rule[]): ExemptionFields {
  const values = [...new Set(namespaces)].sort();
  const simple = rules.every(coversOnlyWorkloads);
  const matchConditions = Object.entries({
    'exempt-namespaces': !simple && values.length > 0 && outsideNamespaces(listLiteral(values)),
    'exempt-control-plane': !simple && controlPlane && CONTROL_PLANE,
    'exempt-reviews': !simple && REVIEWS,
    'exempt-users': users.length > 0 && otherUsers(listLiteral(users)),
  }).flatMap(([name, expression]) => (expression ? [{ name, expression }] : []));
  const namespaceSelector: LabelSelector = { matchExpressions: [{ key: NAME_LABEL, operator: 'NotIn', values }] };
  return {
    ...(simple && values.length > 0 && { namespaceSelector }),
    ...(matchConditions.length > 0 && { matchConditions }),
  };
}

const compact = (expression: string): string => expression.replace(/\s/g, '');

/** For a condition that Usher prints, the namespaces that it exempts. Undefined for any other condition. */
export function readExemption(expression: string): string[] | undefined {
  const text = compact(expression);
  const [list = ''] = /\[("[^"\\]*",?)*\]/.exec(text) ?? [];
  if (text === compact(outsideNamespaces(list))) return list.match(/[^[\]",]+/g) ?? [];
  return [CONTROL_PLANE, REVIEWS, otherUsers(list)].map(compact).includes(text) ? [] : undefined;
}
