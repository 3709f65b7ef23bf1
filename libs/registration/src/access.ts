import type { ClusterRead } from '@usher/api';
import { auditedRules, NEVER_AUDITED, nameOf, REPORT_APIS } from '@usher/audit';
import { reachOf, type Reach } from '@usher/authorization';
import { possibleHooks, readsOf, snapshotReadsOf } from '@usher/dialects';
import { authorizationOf } from '@usher/dialects/usher';
import { isSecret } from '@usher/inventory';
import { LEASES } from '@usher/kube';
import type { Configuration } from '@usher/manifests';
import { BUILT_IN_RESOURCES, builtInResource, groupVersion, guessPlural, select } from '@usher/objects';
import { mayDecide, stringsIn } from './conditions.ts';
import { WEBHOOK_CONFIGURATIONS } from './live.ts';
import { auditLeaseName, type Identity } from './target.ts';

export interface Access {
  /** Of the registration. */
  readonly name: string;
  readonly identity: Identity;
  /** More to read, each as `resource` or `resource.group`. */
  readonly reads: readonly string[];
  /** These three are as the services' flags. */
  readonly audit?: boolean | undefined;
  readonly manageRegistration?: boolean | undefined;
  readonly readSecrets?: boolean | undefined;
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
  const warning = `the authorization rule "${rule.name}" reads oldObject of resources that it does not name`;
  return { permissions, warnings: unbounded || permissions.length === 0 ? [warning] : [] };
}

function pluralOf({ apiVersion, kind, resource }: ClusterRead, { objects = [] }: Configuration): string | undefined {
  const { group } = groupVersion(apiVersion);
  const defined = objects
    .filter((object) => object.kind === 'CustomResourceDefinition')
    .flatMap((definition) => select(definition, 'spec'))
    .flatMap((spec) => (spec['group'] === group ? select(spec, 'names') : []))
    .find((names) => names['kind'] === kind);
  return resource ?? builtInResource(group, kind)?.resource ?? (defined && String(defined['plural']));
}

function readNeeds(read: ClusterRead, configuration: Configuration, verbs = FOLLOW): Needs {
  const known = pluralOf(read, configuration);
  const plural = known ?? guessPlural(read.kind as string);
  const guess = `a policy reads ${read.apiVersion} ${read.kind}, whose resource is taken to be ${plural}`;
  return {
    permissions: [permit(groupVersion(read.apiVersion).group, [plural], verbs)],
    warnings: known ? [] : [guess],
  };
}

/** A wildcard is granted only within a named group that holds no Secrets. */
function auditNeeds(configuration: Configuration, name: string): Needs {
  const groups = new Map<string, Set<string>>();
  let isUnbounded = false;
  const grant = (group: string, resource: string): void => {
    if (NEVER_AUDITED.includes(nameOf({ group, resource, version: '' }))) return;
    groups.set(group, (groups.get(group) ?? new Set<string>()).add(resource));
  };
  for (const { apiGroups = [], resources = [] } of auditedRules(possibleHooks(configuration))) {
    const parents = resources.flatMap((each) => /^([^/]+)(\/\*)?$/.exec(each)?.[1] ?? []);
    for (const group of apiGroups) {
      for (const resource of parents) {
        const isNamed = resource === '*' ? group !== '*' && group !== '' : group !== '*' || resource !== 'secrets';
        if (isNamed) grant(group, resource);
        if (resource !== '*' || isNamed) continue;
        isUnbounded ||= group === '*';
        for (const each of BUILT_IN_RESOURCES) if (group === '*' || each.group === '') grant(each.group, each.resource);
      }
    }
  }
  const permissions = [
    ...[...groups].map(([group, resources]) => permit(group, [...resources].sort(), FOLLOW)),
    ...REPORT_APIS.map(({ group, namespaced, cluster }) =>
      permit(group, [namespaced.resource, cluster.resource], [...FOLLOW, 'create', 'update', 'delete']),
    ),
    { ...permit(LEASES.group, [LEASES.resource], ['get', 'create', 'update']), resourceNames: [auditLeaseName(name)] },
  ];
  return { permissions, warnings: isUnbounded ? ['a rule on every resource has the audit read custom ones too'] : [] };
}

export function needsOf(configuration: Configuration, access: Access): Needs {
  const { name, reads, audit, manageRegistration, readSecrets } = access;
  const { stored, parameters } = snapshotReadsOf(configuration);
  const lookUps = readsOf(configuration);
  const derived = [
    ...reachOf(authorizationOf(configuration))
      .filter((rule) => rule.readsOldObject)
      .map(storedObjectNeeds),
    ...[...lookUps.filter((read) => !isSecret(read)), ...parameters].map((read) => readNeeds(read, configuration)),
    ...(audit ? [auditNeeds(configuration, name)] : []),
  ];
  const storedResources = stored.flatMap((read) => pluralOf(read, configuration) ?? []).sort();
  const asksAuthorizer = possibleHooks(configuration).some(({ mayAuthorize }) => mayAuthorize);
  // A missing object is made by a server-side apply, since only then can `create` be limited to a name.
  const keeping = manageRegistration ? ['get', 'create', 'patch', 'update'] : [];
  const registrations = WEBHOOK_CONFIGURATIONS.map(({ resource }) => resource);
  const permissions = [
    permit('', ['namespaces'], FOLLOW),
    permit('apiextensions.k8s.io', ['customresourcedefinitions'], FOLLOW),
    { ...permit(ADMISSION_GROUP, registrations, ['list', 'watch', ...keeping]), resourceNames: [name] },
    ...(stored.length > 0 ? [permit(ADMISSION_GROUP, storedResources, ['list', 'watch'])] : []),
    ...(asksAuthorizer ? [permit('authorization.k8s.io', ['subjectaccessreviews'], ['create'])] : []),
    ...(readSecrets ? [permit('', ['secrets'], ['get'])] : []),
    ...derived.flatMap((each) => each.permissions),
    ...reads
      .map((text) => text.split('.'))
      .map(([resource = '', ...group]) => permit(group.join('.'), [resource], FOLLOW)),
  ];
  const warnings = derived.flatMap((each) => each.warnings);
  if (configuration.api) warnings.push("the cluster's policies may have parameters, such as configmaps");
  return {
    permissions: [...new Map(permissions.map((each) => [JSON.stringify(each), each])).values()],
    warnings: [
      ...(reads.length > 0
        ? []
        : [...new Set(warnings)].map((each) => `${each}; name what Usher may read with --read`)),
      ...(!readSecrets && lookUps.some(isSecret) ? ['a policy reads Secrets, which needs --read-secrets'] : []),
    ],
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
