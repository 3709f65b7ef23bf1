import type { AdmissionRequest } from '@usher/api';
import { parseJson, stringifyJson } from '@usher/json';
import { withTier, type ApiTier, type Parameters } from '@usher/manifests';
import { compileAdmission, configurationFromText, type EngineOptions } from '../../configuration.ts';
import { decodeApiObject } from '../kinds/all.ts';

const apiVersion = 'admissionregistration.k8s.io/v1';

export const rule = (more = {}) => ({
  apiGroups: ['*'],
  apiVersions: ['*'],
  operations: ['*'],
  resources: ['*'],
  ...more,
});
export const matching = (more = {}, criteria = {}) => ({
  matchConstraints: { resourceRules: [rule(more)], ...criteria },
});

function withBindings(kind: string, name: string, spec: object, bindings: object[]) {
  return [
    { apiVersion, kind, metadata: { name }, spec: { ...matching(), ...spec } },
    ...bindings.map((binding, index) => ({
      apiVersion,
      kind: `${kind}Binding`,
      metadata: { name: `b${index}-${name}` },
      spec: { policyName: name, ...binding },
    })),
  ];
}

/** A policy with its bindings, named `b0-<name>` and so on. Both take the static suffix unless `stored` is used. */
export function validating(name: string, spec: object, bindings: object[] = [{}], suffix = '.static.k8s.io') {
  const withActions = bindings.map((binding) => ({ validationActions: ['Deny'], ...binding }));
  return withBindings('ValidatingAdmissionPolicy', name + suffix, spec, withActions);
}

export function mutating(name: string, spec: object, bindings: object[] = [{}], suffix = '.static.k8s.io') {
  return withBindings('MutatingAdmissionPolicy', name + suffix, { reinvocationPolicy: 'Never', ...spec }, bindings);
}

export const stored = {
  validating: (name: string, spec: object, bindings?: object[]) => validating(name, spec, bindings, ''),
  mutating: (name: string, spec: object, bindings?: object[]) => mutating(name, spec, bindings, ''),
};

export const checks = (...expressions: string[]) => ({
  validations: expressions.map((expression) => ({ expression })),
});
export const conditions = (...expressions: string[]) => ({
  matchConditions: expressions.map((expression, index) => ({ name: `c${index}`, expression })),
});
export const jsonPatch = (expression: string) => ({ patchType: 'JSONPatch', jsonPatch: { expression } });
export const apply = (expression: string) => ({ patchType: 'ApplyConfiguration', applyConfiguration: { expression } });

export function apiTier(objects: object[], parameters: Parameters[] = []): ApiTier {
  const resources = objects.map((object) => decodeApiObject(parseJson(stringifyJson(object))).resource);
  return { state: 'loaded', parameters, resources: resources as never[] };
}

export async function engineOf(objects: object[], options: EngineOptions = {}, api?: ApiTier) {
  const configuration = await configurationFromText(objects.map((object) => stringifyJson(object)).join('\n---\n'));
  return compileAdmission(withTier(configuration, api), options);
}

/** A CREATE in the namespace `team`. `type` is `group/version/resource/Kind`. */
export function requestFor(type: string, fields: object = {}, more: Partial<AdmissionRequest> = {}): AdmissionRequest {
  const [group, version, resource, kind] = type.split('/') as [string, string, string, string];
  const metadata = { name: more.name ?? 'x' };
  return {
    uid: 'uid-1',
    kind: { group, version, kind },
    resource: { group, version, resource },
    name: 'x',
    namespace: 'team',
    operation: 'CREATE',
    userInfo: { username: 'jane', groups: ['developers'] },
    object: { apiVersion: group ? `${group}/${version}` : version, kind, metadata, ...fields },
    ...more,
  };
}

export const POD = '/v1/pods/Pod';
const WIDGET = 'example.com/v1/widgets/Widget';

export const widget = (spec: object = {}, more: Partial<AdmissionRequest> = {}) => requestFor(WIDGET, { spec }, more);

export function widgetDefinition(strategy = 'None') {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'widgets.example.com' },
    spec: {
      group: 'example.com',
      names: { plural: 'widgets', kind: 'Widget' },
      conversion: { strategy },
      versions: ['v1', 'v2'].map((name) => ({ name, schema })),
    },
  };
}

export const namespace = (name: string, labels: Record<string, string> = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels },
});
