import { documents } from '@usher/testing';
import { compileAdmission, configurationFromText, loadText } from '../../index.ts';

export const resource = (group, kind, name, spec, version = 'v1alpha1') => ({
  apiVersion: `${group}.gatekeeper.sh/${version}`,
  kind,
  metadata: { name },
  spec,
});

export function template(target, validation, version = 'v1') {
  const targets = [{ target: 'admission.k8s.gatekeeper.sh', ...target }];
  return resource(
    'templates',
    'ConstraintTemplate',
    'rule',
    { crd: { spec: { names: { kind: 'Rule' }, validation } }, targets },
    version,
  );
}

/** Takes any parameters, and has a violation for each `msg` that the body gives. */
export const saying = (body, target) =>
  template({ rego: `package rule\nviolation[{"msg": msg}] { ${body} }`, ...target }, undefined, 'v1beta1');

export const ALWAYS = saying('msg := "no"');

export const inCel = (source, target) =>
  template({ code: [{ engine: 'K8sNativeValidation', source }], ...target }, undefined, 'v1beta1');

export const constraint = (spec = {}, name = 'c') => resource('constraints', 'Rule', name, spec);
export const config = (spec) => resource('config', 'Config', 'config', spec);
export const ofKind = (kind, group = '') => ({ kinds: [{ apiGroups: [group], kinds: [kind] }] });
export const applyTo = (kind, group = '') => [{ groups: [group], versions: ['v1'], kinds: [kind] }];

export const mutator = (kind, location, parameters, more = {}, name = 'm') =>
  resource('mutations', kind, name, {
    ...(kind !== 'AssignMetadata' && { applyTo: applyTo('Pod') }),
    location,
    parameters,
    ...more,
  });

export const assign = (location, value, ...more) => mutator('Assign', location, { assign: { value } }, ...more);

export const expansion = (name, from, to, more) =>
  resource('expansion', 'ExpansionTemplate', name, {
    applyTo: applyTo(...from),
    templateSource: 'spec.template',
    generatedGVK: { kind: to[0], group: to[1], version: 'v1' },
    ...more,
  });

const podBody = () => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'app', image: 'nginx' }] },
});

const KINDS = {
  Pod: ['', 'shop', podBody],
  Deployment: ['apps', 'shop', () => ({ spec: { template: podBody() } })],
  Widget: ['example.com', 'shop', () => ({ spec: {} })],
  Namespace: ['', undefined, () => ({})],
  Node: ['', undefined, () => ({})],
};

export function creation(kind = 'Pod', metadata = {}, spec) {
  const [group, namespace, body] = KINDS[kind];
  const object = { apiVersion: group ? `${group}/v1` : 'v1', kind, ...body(), ...(spec && { spec }) };
  object.metadata = { name: 'web', ...(namespace && { namespace }), ...object.metadata, ...metadata };
  const { name } = object.metadata;
  return {
    ...{ uid: '1', operation: 'CREATE', name, object, userInfo: { username: 'jane' } },
    namespace: kind === 'Namespace' ? name : object.metadata.namespace,
    kind: { group, version: 'v1', kind },
    resource: { group, version: 'v1', resource: `${kind.toLowerCase()}s` },
  };
}

export const namespace = (name, labels) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });

export const configurationOf = (...objects) => configurationFromText(documents(...objects), 'repository');

export async function decide(objects, request = creation(), { defaults, context, ...options } = {}) {
  const engine = await compileAdmission(
    { ...(await configurationOf(...objects)), defaults },
    { clock: () => 0, ...options },
  );
  return engine.review(request, 'admit', context);
}

export const messagesOf = async (...given) => (await decide(...given)).violations.map(({ message }) => message);

/** Each as `severity field: message`. */
export async function problemsOf(...objects) {
  const { problems } = await loadText(documents(...objects), 'policies.yaml', 'repository');
  return problems.map(({ severity, field, message }) => `${severity} ${field}: ${message}`);
}
