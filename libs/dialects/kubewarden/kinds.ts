import type { JsonObject } from '@usher/json';
import {
  anyMapping,
  anything,
  boolean,
  callFields,
  ignored,
  inlineStruct,
  integer,
  list,
  selectorOrAll,
  SIDE_EFFECTS,
  string,
  struct,
  text,
  validateConditions,
  validateFailurePolicy,
  validateRules,
  validateSelection,
  validateTimeout,
  withDefault,
  type Decoder,
  type Field,
  type Kind,
} from '@usher/manifests';
import type { WasmPolicy } from './resources.ts';

const sharedFields = {
  module: string,
  ...callFields,
  mutating: withDefault(boolean, false),
  settings: withDefault(anyMapping, {}),
  mode: withDefault(text, 'protect'),
  sideEffects: withDefault(text, 'None'),
  timeoutEvalSeconds: integer(32),
  message: text,
  // These steer Kubewarden's controller and its audit scanner.
  policyServer: ignored(text),
  backgroundAudit: ignored(boolean),
};

const clusterSpec = inlineStruct({
  ...sharedFields,
  namespaceSelector: selectorOrAll,
  contextAwareResources: list(struct({ apiVersion: string, kind: string })),
  allowInsideAdmissionControllerNamespace: ignored(boolean),
});

const decodeShared = inlineStruct(sharedFields);
const namespacedSpec: Decoder = (value, field) => ({
  ...(decodeShared(value, field) as JsonObject),
  namespaceSelector: {},
});

function validateWasmPolicy({ spec }: WasmPolicy, root: Field): void {
  const field = root.at('spec');
  if (!spec.module) field.at('module').required();
  if (!spec.rules) field.at('rules').required();
  validateRules(spec.rules, field.at('rules'));
  validateSelection(spec, field);
  validateFailurePolicy(spec.failurePolicy, field);
  validateConditions(spec.matchConditions, field.at('matchConditions'));
  field.at('mode').oneOf(spec.mode, ['monitor', 'protect']);
  field.at('sideEffects').oneOf(spec.sideEffects, SIDE_EFFECTS);
  validateTimeout(spec.timeoutSeconds, 2, field.at('timeoutSeconds'));
  if (spec.timeoutEvalSeconds !== undefined)
    validateTimeout(spec.timeoutEvalSeconds, 2, field.at('timeoutEvalSeconds'));
  spec.contextAwareResources?.forEach((resource, index) => {
    for (const key of ['apiVersion', 'kind'] as const)
      if (!resource[key]) field.at('contextAwareResources', index, key).required();
  });
}

export const clusterWasmPolicy: Kind<WasmPolicy> = {
  apiVersion: 'policies.kubewarden.io/v1',
  kind: 'ClusterAdmissionPolicy',
  fields: { spec: clusterSpec, status: ignored(anything) },
  validate: validateWasmPolicy,
  asWritten: ({ moduleDigest: _digest, spec: { namespaceSelector: _selector, ...spec }, ...rest }) => ({
    ...rest,
    spec,
  }),
};

export const namespacedWasmPolicy: Kind<WasmPolicy> = {
  ...clusterWasmPolicy,
  kind: 'AdmissionPolicy',
  namespaced: true,
  fields: { spec: namespacedSpec, status: ignored(anything) },
  validate(policy, root) {
    validateWasmPolicy(policy, root);
    policy.spec.rules?.forEach(({ apiGroups, resources }, index) => {
      if (!apiGroups.includes('*') || !resources.some((resource) => resource === '*' || resource === '*/*')) return;
      const detail = 'a rule of an AdmissionPolicy cannot use wildcards for both apiGroups and resources';
      root.at('spec', 'rules', index, 'resources').forbidden(detail, 'name them, or use a ClusterAdmissionPolicy');
    });
  },
};
