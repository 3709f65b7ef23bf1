import { documents } from '@usher/testing';
import { compileAdmission, configurationFromText, loadText } from '../../index.ts';

export const PODS = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] };

/** `name` may be `namespace/name`. */
export function resource(kind, name, spec) {
  const [own, namespace] = name.split('/').reverse();
  return { apiVersion: 'policies.kyverno.io/v1', kind, metadata: { name: own, namespace }, spec };
}

const onPods = (kind, name, spec) =>
  resource(name.includes('/') ? `Namespaced${kind}` : kind, name, {
    matchConstraints: { resourceRules: [PODS] },
    ...spec,
  });

export const validating = (name, validation, spec = {}) =>
  onPods('ValidatingPolicy', name, {
    validations: [validation].flat().map((each) => (typeof each === 'string' ? { expression: each } : each)),
    ...spec,
  });

export const mutating = (name, expressions, spec = {}) =>
  onPods('MutatingPolicy', name, {
    mutations: [expressions]
      .flat()
      .map((expression) =>
        expression.startsWith('[')
          ? { patchType: 'JSONPatch', jsonPatch: { expression } }
          : { patchType: 'ApplyConfiguration', applyConfiguration: { expression } },
      ),
    ...spec,
  });

export const conditions = (...expressions) => ({
  matchConditions: expressions.map((expression, index) => ({ name: `c${index}`, expression })),
});

export const exception = (name, policy, spec = {}) =>
  resource('PolicyException', name, { policyRefs: [{ kind: policy.kind, name: policy.metadata.name }], ...spec });

const template = () => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'app', image: 'nginx' }] },
});
const KINDS = {
  Pod: ['', template],
  Deployment: ['apps', () => ({ spec: { template: template() } })],
  CronJob: ['batch', () => ({ spec: { jobTemplate: { spec: { template: template() } } } })],
};

export function creation(kind = 'Pod', metadata = {}) {
  const [group, body] = KINDS[kind];
  const object = { apiVersion: group ? `${group}/v1` : 'v1', kind, ...body() };
  object.metadata = { name: 'web', namespace: 'shop', ...object.metadata, ...metadata };
  const { name, namespace } = object.metadata;
  return {
    ...{ uid: '1', operation: 'CREATE', name, namespace, object, userInfo: { username: 'jane' } },
    kind: { group, version: 'v1', kind },
    resource: { group, version: 'v1', resource: `${kind.toLowerCase()}s` },
  };
}

export const configurationOf = (...objects) => configurationFromText(documents(...objects), 'repository');

export async function decide(objects, request = creation(), options = {}, context = {}) {
  const engine = await compileAdmission(await configurationOf(...objects), { clock: () => 0, ...options });
  return engine.review(request, 'admit', context);
}

/** Each as `field: message`. */
export async function problemsOf(...objects) {
  const { problems } = await loadText(documents(...objects), 'policies.yaml', 'repository');
  return problems.map(({ field, message }) => `${field}: ${message}`);
}
