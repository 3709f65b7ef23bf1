import { builtInResource, groupVersion } from '@usher/objects';
import { compileAdmission, configurationFromText } from '../configuration.ts';

export const NOW = Date.parse('2027-01-01T00:00:00Z');

const apiVersion = 'admissionregistration.k8s.io/v1';
const PODS = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['pods'] };

export const asText = (objects) =>
  objects
    .flat()
    .map((each) => `---\n${JSON.stringify(each)}\n`)
    .join('');

export function policy(name, validation, { annotations = undefined, actions = ['Deny'], rule = {}, spec = {} } = {}) {
  const validations = [validation].flat().map((each) => (typeof each === 'string' ? { expression: each } : each));
  return [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name, annotations },
      spec: { matchConstraints: { resourceRules: [{ ...PODS, ...rule }] }, validations, ...spec },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name },
      spec: { policyName: name, validationActions: actions },
    },
  ];
}

export function mutator(name, expression) {
  const mutations = [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression } }];
  return [
    {
      apiVersion,
      kind: 'MutatingAdmissionPolicy',
      metadata: { name },
      spec: { matchConstraints: { resourceRules: [PODS] }, reinvocationPolicy: 'Never', mutations },
    },
    { apiVersion, kind: 'MutatingAdmissionPolicyBinding', metadata: { name }, spec: { policyName: name } },
  ];
}

export const exception = (name, policies, match, more = {}) => ({
  apiVersion: 'usher/v1',
  kind: 'Exception',
  metadata: { name },
  spec: { policies: [policies].flat(), match, expires: '2027-03-01T00:00:00Z', reason: 'for a while', ...more },
});

export const container = (name, more = {}) => ({ name, image: 'app:1', ...more });

export const pod = (spec = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', namespace: 'shop', ...metadata },
  spec: { containers: [container('app')], ...spec },
});

const GROUPS = { Job: 'batch/v1', CronJob: 'batch/v1', ReplicationController: 'v1' };

export function workload(kind, podSpec = {}, metadata = {}, labels = {}) {
  const template = { metadata: { labels: { app: 'web', ...labels } }, spec: pod(podSpec).spec };
  return {
    apiVersion: GROUPS[kind] ?? 'apps/v1',
    kind,
    metadata: { name: 'web', namespace: 'shop', ...metadata },
    spec: kind === 'CronJob' ? { schedule: '0 0 * * *', jobTemplate: { spec: { template } } } : { template },
  };
}

export const ownedBy = (kind, name) => ({
  ownerReferences: [{ apiVersion: GROUPS[kind] ?? 'apps/v1', kind, name, uid: '1', controller: true }],
});

export const controller = (name) => `system:serviceaccount:kube-system:${name}`;

export function requestFor(object, { old = null, user = 'jane' } = {}) {
  const { group, version } = groupVersion(object.apiVersion);
  return {
    uid: '1',
    kind: { group, version, kind: object.kind },
    resource: { group, version, resource: builtInResource(group, object.kind).resource },
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    operation: old ? 'UPDATE' : 'CREATE',
    userInfo: { username: user },
    object,
    oldObject: old,
  };
}

/** Gives a function from an object, and who sends it in the place of what, to the decision. */
export async function judgeBy(objects, { defaults = undefined, ...options } = {}) {
  const configuration = await configurationFromText(asText(objects), 'repository');
  const engine = await compileAdmission({ ...configuration, defaults }, { clock: () => NOW, ...options });
  return async (object, how = {}, context = {}) => engine.review(requestFor(object, how), 'admit', context);
}
