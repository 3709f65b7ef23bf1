import {
  dns1035Label,
  dnsSubdomain,
  failurePolicy,
  formatPath,
  ignored,
  inlineStruct,
  integer,
  list,
  literal,
  matchResources,
  namedExpressions,
  OPERATIONS,
  qualifiedName,
  string,
  struct,
  text,
  time,
  validateConditions,
  validateExpression,
  validateFailurePolicy,
  validateSelection,
  validateVariables,
  type AdmissionScope,
  type AuditAnnotation,
  type Field,
  type Kind,
  type MatchResources,
  type ParamKind,
  type Tier,
  type Validation,
} from '@usher/manifests';
import {
  ADMISSION_API_VERSION,
  type MutatingAdmissionPolicy,
  type PolicySpec,
  type ValidatingAdmissionPolicy,
} from '../resources.ts';

export const NO_SECRETS = 'Secrets cannot be parameters, because snapshots are stored';
export const INLINE_HINT = 'load it with --policies, or let "usher import" inline the parameters that you supply';

export const OLDER_VERSIONS = ['v1beta1', 'v1alpha1'].map((version) => `admissionregistration.k8s.io/${version}`);

const MAX_AUDIT_ANNOTATIONS = 20;
const MAX_AUDIT_EXPRESSION_BYTES = 5 * 1024;

const policyFields = {
  paramKind: struct({ apiVersion: string, kind: string }),
  matchConstraints: matchResources,
  matchConditions: namedExpressions,
  failurePolicy,
  variables: namedExpressions,
};

const status = struct({
  observedGeneration: integer(64),
  typeChecking: struct({ expressionWarnings: list(struct({ fieldRef: text, warning: text })) }),
  conditions: list(
    struct({
      type: text,
      status: text,
      observedGeneration: integer(64),
      lastTransitionTime: time,
      reason: text,
      message: text,
    }),
  ),
});

function validateParamKind({ apiVersion, kind }: ParamKind, field: Field): void {
  const [version = '', ...group] = apiVersion.split('/').reverse();
  if (group.length > 1 || group[0]) field.at('apiVersion').check(group.reverse().join('/'), dnsSubdomain);
  if (apiVersion) field.at('apiVersion').check(version, dns1035Label);
  else field.at('apiVersion').required();
  if (kind) field.at('kind').check(kind, (name) => dns1035Label(name.toLowerCase()));
  else field.at('kind').required();
}

/** Validates what both kinds of policy have, and gives the scope of their own expressions. */
function validatePolicy(spec: PolicySpec, field: Field, tier: Tier): AdmissionScope {
  const params = spec.paramKind !== undefined;
  if (spec.paramKind && tier !== 'static') validateParamKind(spec.paramKind, field.at('paramKind'));
  else if (params)
    field.at('paramKind').error('spec.paramKind is not supported for static manifests', { hint: INLINE_HINT });
  if (tier === 'repository' && spec.paramKind?.apiVersion === 'v1' && spec.paramKind.kind === 'Secret') {
    field.at('paramKind').error(NO_SECRETS, { hint: 'use a ConfigMap or a custom resource' });
  }

  validateFailurePolicy(spec.failurePolicy, field);
  if (!spec.matchConstraints) field.at('matchConstraints').required();
  else {
    validateSelection(spec.matchConstraints, field.at('matchConstraints'));
    if (!spec.matchConstraints.resourceRules) field.at('matchConstraints', 'resourceRules').required();
  }
  validateConditions(spec.matchConditions, field.at('matchConditions'), { params });
  return spec.variables ? validateVariables(spec.variables, params, field.at('variables')) : { params };
}

function validateValidation(validation: Validation, scope: AdmissionScope, field: Field): void {
  const { expression, message, messageExpression, reason } = validation;
  validateExpression('validation', expression, scope, field.at('expression'));
  if (messageExpression?.trim()) validateExpression('message', messageExpression, scope, field.at('messageExpression'));
  else if (messageExpression)
    field.at('messageExpression').invalid(messageExpression, 'must be non-empty if specified');

  if (message && !message.trim()) field.at('message').invalid(message, 'must be non-empty if specified');
  else if (message && /[\r\n]/.test(message.trim())) {
    field
      .at('message')
      .invalid(message, 'must not contain line breaks', { hint: 'a block after ">-" joins its lines' });
  }
  if (reason !== undefined) field.at('reason').oneOf(reason, ['Forbidden', 'Invalid', 'RequestEntityTooLarge']);
}

function validateAuditAnnotations(annotations: AuditAnnotation[], scope: AdmissionScope, field: Field): void {
  field.atMost(MAX_AUDIT_ANNOTATIONS, annotations);
  const keys = new Set<string>();
  annotations.forEach(({ key, valueExpression }, index) => {
    // The policy's name, which is checked on its own, becomes the key's prefix.
    field.at(index, 'key').check(key, (name) => (name.includes('/') ? ["may not contain '/'"] : qualifiedName(name)));
    field.at(index, 'key').unique(key, keys);
    const value = field.at(index, 'valueExpression');
    if (Buffer.byteLength(valueExpression.trim()) > MAX_AUDIT_EXPRESSION_BYTES) {
      value.error(`Too long: must not exceed ${MAX_AUDIT_EXPRESSION_BYTES} bytes in length`);
    } else validateExpression('auditAnnotation', valueExpression, scope, value);
  });
}

export const validatingPolicy: Kind<ValidatingAdmissionPolicy> = {
  apiVersion: ADMISSION_API_VERSION,
  otherVersions: OLDER_VERSIONS,
  kind: 'ValidatingAdmissionPolicy',
  plugin: 'ValidatingAdmissionPolicy',
  fields: {
    spec: inlineStruct({
      ...policyFields,
      validations: list(struct({ expression: string, message: text, messageExpression: text, reason: literal })),
      auditAnnotations: list(struct({ key: string, valueExpression: string })),
    }),
    status: ignored(status),
  },
  validate({ spec }, root, tier) {
    const field = root.at('spec');
    const scope = validatePolicy(spec, field, tier);
    if (!spec.validations && !spec.auditAnnotations) {
      field.at('validations').required('validations or auditAnnotations must contain at least one item');
    }
    spec.validations?.forEach((each, index) => validateValidation(each, scope, field.at('validations', index)));
    validateAuditAnnotations(spec.auditAnnotations ?? [], scope, field.at('auditAnnotations'));
  },
};

/** A deletion has no object to change. */
export function validateMutableOperations(match: MatchResources | undefined, field: Field): void {
  const label = formatPath([...field.path, 'resourceRules', 'operations']);
  const supported = OPERATIONS.filter((operation) => operation !== 'DELETE');
  match?.resourceRules?.forEach(({ operations }, rule) => {
    const index = operations.indexOf('DELETE');
    if (index >= 0) field.at('resourceRules', rule, 'operations', index).oneOf('DELETE', supported, { label });
  });
}

const PATCH_FIELDS = { ApplyConfiguration: 'applyConfiguration', JSONPatch: 'jsonPatch' } as const;

interface WrittenMutation {
  patchType: string;
  applyConfiguration?: { expression: string };
  jsonPatch?: { expression: string };
}

function validateMutation(mutation: WrittenMutation, scope: AdmissionScope, field: Field): void {
  field.at('patchType').requiredOneOf(mutation.patchType, Object.keys(PATCH_FIELDS));
  if (!Object.hasOwn(PATCH_FIELDS, mutation.patchType)) return;
  const when = `when patchType is ${mutation.patchType}`;
  for (const [patchType, key] of Object.entries(PATCH_FIELDS)) {
    const patch = mutation[key];
    if (patchType !== mutation.patchType) {
      if (patch) field.at(key).forbidden(`must not be specified ${when}`);
    } else if (patch) validateExpression(key, patch.expression, scope, field.at(key, 'expression'));
    else field.at(key).required(`must be specified ${when}`);
  }
}

export const REINVOCATION_POLICIES = ['IfNeeded', 'Never'];

const patch = struct({ expression: string });

export const mutatingPolicy: Kind<MutatingAdmissionPolicy> = {
  apiVersion: ADMISSION_API_VERSION,
  otherVersions: OLDER_VERSIONS,
  kind: 'MutatingAdmissionPolicy',
  plugin: 'MutatingAdmissionPolicy',
  fields: {
    spec: inlineStruct({
      ...policyFields,
      reinvocationPolicy: string,
      mutations: list(struct({ patchType: string, applyConfiguration: patch, jsonPatch: patch })),
    }),
  },
  validate({ spec }, root, tier) {
    const field = root.at('spec');
    const scope = { variables: {}, ...validatePolicy(spec, field, tier) };
    validateMutableOperations(spec.matchConstraints, field.at('matchConstraints'));
    field.at('reinvocationPolicy').requiredOneOf(spec.reinvocationPolicy, REINVOCATION_POLICIES);
    if (!spec.mutations) return field.at('mutations').required('mutations must contain at least one item');
    spec.mutations.forEach((each, index) => validateMutation(each, scope, field.at('mutations', index)));
  },
};
