import type { ClusterRead } from '@usher/api';
import { reachOf, type Reach } from '@usher/authorization';
import { describeHooks, readsOf } from '@usher/dialects';
import { followedParameterKinds } from '@usher/dialects/kubernetes';
import { authorizationOf } from '@usher/dialects/usher';
import type { Configuration } from '@usher/manifests';
import { builtInResource, groupVersion } from '@usher/objects';
import { mayDecide, stringsIn } from './conditions.ts';
import { WEBHOOK_CONFIGURATIONS } from './live.ts';
import type { Identity } from './target.ts';

export interface Access {
  /** Of the registration. */
  readonly name: string;
  readonly identity: Identity;
  /** More to read, each as `resource` or `resource.group`. */
  readonly reads: readonly string[];
}

export interface Permission {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

interface Needs {
  permissions: Permission[];
  /** What Usher will need to read, but the files do not name. */
  warnings: string[];
}

const ADMISSION_GROUP = 'admissionregistration.k8s.io';
const POLICY_RESOURCES = ['mutating', 'validating'].flatMap((half) => [
  `${half}admissionpolicies`,
  `${half}admissionpolicybindings`,
]);
const READ = ['get', 'list'];
const FOLLOW = ['get', 'list', 'watch'];
/** No group or resource has this name, so a rule that accepts it accepts any. */
const UNNAMED = '?';

const permit = (group: string, resources: string[], verbs: string[]): Permission => ({
  apiGroups: [group],
  resources,
  verbs,
});

/** Tries the names that the conditions mention. A wildcard resource would include Secrets, so none is granted. */
function storedObjectNeeds(rule: Reach): Needs {
  const decides = mayDecide(rule);
  const reads = (group: string, resource: string): boolean => decides('resourceAttributes', { group, resource });
  const names = [...new Set(rule.requestConditions.flatMap(stringsIn))].filter((text) => /^[a-z0-9.-]+$/.test(text));
  const permissions: Permission[] = [];
  const granted = new Set<string>();
  let unbounded = false;
  for (const group of [UNNAMED, '', ...names]) {
    const isOpen = reads(group, UNNAMED);
    unbounded ||= isOpen;
    const resources = isOpen ? [] : names.filter((name) => !granted.has(name) && reads(group, name));
    if (group === UNNAMED) for (const resource of resources) granted.add(resource);
    if (resources.length > 0) permissions.push(permit(group === UNNAMED ? '*' : group, resources, READ));
  }
  const warning = `AuthorizationPolicy "${rule.name}" reads oldObject of resources that it does not name`;
  return { permissions, warnings: unbounded || permissions.length === 0 ? [warning] : [] };
}

function readNeeds({ apiVersion, kind, resource }: ClusterRead, verbs = READ): Needs {
  const { group } = groupVersion(apiVersion);
  const plural = resource ?? builtInResource(group, kind)?.resource;
  if (plural) return { permissions: [permit(group, [plural], verbs)], warnings: [] };
  return { permissions: [], warnings: [`a policy reads ${apiVersion} ${kind}, whose resource is not known`] };
}

/** Any stored policy may use `authorizer`. */
function asksAuthorizer(configuration: Configuration): boolean {
  return configuration.api !== undefined || describeHooks(configuration).some(({ mayAuthorize }) => mayAuthorize);
}

export function needsOf(configuration: Configuration, { name, reads }: Access): Needs {
  const derived = [
    ...reachOf(authorizationOf(configuration))
      .filter((rule) => rule.readsOldObject)
      .map(storedObjectNeeds),
    ...readsOf(configuration).map((read) => readNeeds(read)),
    ...followedParameterKinds(configuration).map((read) => readNeeds(read, FOLLOW)),
  ];
  const registrations = WEBHOOK_CONFIGURATIONS.map(({ resource }) => resource);
  const permissions = [
    permit('', ['namespaces'], FOLLOW),
    permit('apiextensions.k8s.io', ['customresourcedefinitions'], FOLLOW),
    { ...permit(ADMISSION_GROUP, registrations, ['list', 'watch']), resourceNames: [name] },
    ...(configuration.api ? [permit(ADMISSION_GROUP, POLICY_RESOURCES, ['list', 'watch'])] : []),
    ...(asksAuthorizer(configuration) ? [permit('authorization.k8s.io', ['subjectaccessreviews'], ['create'])] : []),
    ...derived.flatMap((each) => each.permissions),
    ...reads
      .map((text) => text.split('.'))
      .map(([resource = '', ...group]) => permit(group.join('.'), [resource], FOLLOW)),
  ];
  const warnings = derived.flatMap((each) => each.warnings);
  if (configuration.api) warnings.push("the cluster's policies may have parameters, such as configmaps");
  return {
    permissions: [...new Map(permissions.map((each) => [JSON.stringify(each), each])).values()],
    warnings: reads.length > 0 ? [] : [...new Set(warnings)],
  };
}

/** A request keeps its seat in kube-apiserver while it waits for Usher, so Usher's reads must not queue behind it. */
function flowSchema({ name, identity: { kind, ...who } }: Access, permissions: Permission[]): object {
  const resourceRules = permissions.map(({ apiGroups, resources, verbs }) => ({
    apiGroups,
    resources,
    verbs,
    clusterScope: true,
    namespaces: ['*'],
  }));
  const subjects = [{ kind, [kind === 'User' ? 'user' : 'serviceAccount']: who }];
  return {
    apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
    kind: 'FlowSchema',
    metadata: { name },
    spec: {
      matchingPrecedence: 50,
      priorityLevelConfiguration: { name: 'exempt' },
      rules: [
        { subjects, resourceRules, nonResourceRules: [{ nonResourceURLs: ['/api/*', '/apis/*'], verbs: ['get'] }] },
      ],
    },
  };
}

/** The least that Usher needs in a cluster to run this configuration. */
export function accessObjects(configuration: Configuration, access: Access): { objects: object[]; warnings: string[] } {
  const { name, identity } = access;
  const { permissions, warnings } = needsOf(configuration, access);
  const apiGroup = 'rbac.authorization.k8s.io';
  const apiVersion = `${apiGroup}/v1`;
  const objects = [
    { apiVersion, kind: 'ClusterRole', metadata: { name }, rules: permissions },
    {
      apiVersion,
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef: { apiGroup, kind: 'ClusterRole', name },
      subjects: [identity.kind === 'User' ? { apiGroup, ...identity } : identity],
    },
    ...(reachOf(authorizationOf(configuration)).length > 0 ? [flowSchema(access, permissions)] : []),
  ];
  return { objects, warnings };
}
