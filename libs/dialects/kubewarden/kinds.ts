import { messageOf } from '@usher/basics';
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
import { compileGroupExpression } from './group-expression.ts';
import type { GroupMember, WasmPolicy, WasmPolicyGroup, WasmResource } from './resources.ts';

const API_VERSION = 'policies.kubewarden.io/v1';

const guestFields = { module: string, settings: withDefault(anyMapping, {}), timeoutEvalSeconds: integer(32) };
const contextFields = { contextAwareResources: list(struct({ apiVersion: string, kind: string })) };

const hookFields = {
  ...callFields,
  mode: withDefault(text, 'protect'),
  sideEffects: withDefault(text, 'None'),
  // Its default is left out, so that it changes no hash.
  backgroundAudit: ((value, field) => (boolean(value, field) === false ? false : undefined)) as Decoder,
  // This steers Kubewarden's controller.
  policyServer: ignored(text),
};

const clusterFields = { namespaceSelector: selectorOrAll, allowInsideAdmissionControllerNamespace: ignored(boolean) };

/** The order is that of a snapshot's text, and so decides its version. */
const policyFields = {
  module: guestFields.module,
  ...callFields,
  mutating: withDefault(boolean, false),
  settings: guestFields.settings,
  ...hookFields,
  timeoutEvalSeconds: guestFields.timeoutEvalSeconds,
  message: text,
};

function groupFields(memberFields: Record<string, Decoder>): Record<string, Decoder> {
  const member = inlineStruct(memberFields);
  const policies: Decoder = (value, field) => {
    const written = Object.entries((anyMapping(value, field) ?? {}) as JsonObject);
    const sorted = written.sort(([left], [right]) => (left < right ? -1 : 1));
    return Object.fromEntries(sorted.map(([name, each]) => [name, member(each, field.at(name)) ?? {}]));
  };
  return { ...hookFields, policies, expression: string, message: string };
}

function namespacedSpec(fields: Record<string, Decoder>): Decoder {
  const decode = inlineStruct(fields);
  return (value, field) => ({ ...(decode(value, field) as JsonObject), namespaceSelector: {} });
}

function validateGuest({ module, timeoutEvalSeconds, contextAwareResources }: GroupMember, field: Field): void {
  if (!module) field.at('module').required();
  if (timeoutEvalSeconds !== undefined) validateTimeout(timeoutEvalSeconds, 2, field.at('timeoutEvalSeconds'));
  contextAwareResources?.forEach((resource, index) => {
    for (const key of ['apiVersion', 'kind'] as const)
      if (!resource[key]) field.at('contextAwareResources', index, key).required();
  });
}

function validateHook({ kind, spec }: WasmResource, field: Field): void {
  if (!spec.rules) field.at('rules').required();
  validateRules(spec.rules, field.at('rules'));
  validateSelection(spec, field);
  validateFailurePolicy(spec.failurePolicy, field);
  validateConditions(spec.matchConditions, field.at('matchConditions'));
  field.at('mode').oneOf(spec.mode, ['monitor', 'protect']);
  field.at('sideEffects').oneOf(spec.sideEffects, SIDE_EFFECTS);
  validateTimeout(spec.timeoutSeconds, 2, field.at('timeoutSeconds'));
  if (kind.startsWith('Cluster')) return;
  spec.rules?.forEach(({ apiGroups, resources }, index) => {
    if (!apiGroups.includes('*') || !resources.some((resource) => resource === '*' || resource === '*/*')) return;
    const detail = `a rule of an ${kind} cannot use wildcards for both apiGroups and resources`;
    field.at('rules', index, 'resources').forbidden(detail, `name them, or use a Cluster${kind}`);
  });
}

function validateGroup(group: WasmPolicyGroup, root: Field): void {
  const { policies, expression, message } = group.spec;
  const field = root.at('spec');
  validateHook(group, field);
  const names = Object.keys(policies);
  if (names.length === 0) field.at('policies').required('a group needs at least one policy');
  for (const [name, member] of Object.entries(policies)) {
    if (!/^[_a-zA-Z]\w*$/.test(name)) {
      const hint = 'the expression calls it, so use only letters, digits and _';
      field.at('policies', name).invalid(name, 'not a valid name of a member', { hint, within: 'key' });
    }
    validateGuest(member, field.at('policies', name));
  }
  if (!message) field.at('message').required();
  if (!expression) return field.at('expression').required();
  try {
    compileGroupExpression(expression, names);
  } catch (error) {
    field.at('expression').error(messageOf(error));
  }
}

const status = ignored(anything);

const clusterPolicy: Kind<WasmPolicy> = {
  apiVersion: API_VERSION,
  otherVersions: ['policies.kubewarden.io/v1alpha2', 'policies.kubewarden.io/v1alpha1'],
  kind: 'ClusterAdmissionPolicy',
  fields: { spec: inlineStruct({ ...policyFields, ...clusterFields, ...contextFields }), status },
  validate(policy, root) {
    validateGuest(policy.spec, root.at('spec'));
    validateHook(policy, root.at('spec'));
  },
  asWritten: ({ moduleDigest: _digest, spec: { namespaceSelector: _selector, ...spec }, ...rest }) => ({
    ...rest,
    spec,
  }),
};

const clusterGroup: Kind<WasmPolicyGroup> = {
  apiVersion: API_VERSION,
  kind: 'ClusterAdmissionPolicyGroup',
  fields: { spec: inlineStruct({ ...groupFields({ ...guestFields, ...contextFields }), ...clusterFields }), status },
  validate: validateGroup,
  asWritten({ spec: { namespaceSelector: _selector, policies, ...spec }, ...rest }) {
    const members = Object.entries(policies).map(([name, { moduleDigest: _digest, ...member }]) => [name, member]);
    return { ...rest, spec: { ...spec, policies: Object.fromEntries(members) } };
  },
};

const namespaced = (kind: Kind, fields: Record<string, Decoder>): Kind => ({
  ...kind,
  kind: kind.kind.replace('Cluster', ''),
  namespaced: true,
  fields: { spec: namespacedSpec(fields), status },
});

export const KINDS: readonly Kind[] = [
  clusterPolicy,
  namespaced(clusterPolicy, policyFields),
  clusterGroup,
  namespaced(clusterGroup, groupFields(guestFields)),
];
