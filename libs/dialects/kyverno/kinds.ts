// The fields, defaults and rules of Kyverno's CustomResourceDefinitions and of its own check of a policy.
import {
  anything,
  boolean,
  failurePolicy,
  ignored,
  inlineStruct,
  integer,
  list,
  literal,
  matchResources,
  namedExpressions,
  string,
  stringMap,
  strings,
  struct,
  text,
  time,
  validateFailurePolicy,
  validateSelection,
  withDefault,
  type Decoder,
  type Field,
  type Kind,
} from '@usher/manifests';
import { CONTROLLERS, controllerMatches, hasMisplacedMetadata, mutatingCopy } from './autogen.ts';
import { isNamespaced } from './cel/language.ts';
import { checkExpressions } from './checks.ts';
import { compileException, compileSpec } from './compile.ts';
import { refusalOf } from './refusals.ts';
import { GROUP, type MutatingPolicy, type Policy, type PolicyException, type ValidatingPolicy } from './types.ts';

/** An empty list turns autogen off, so unlike other lists it differs from an absent one. */
const controllers: Decoder = (value, field) => strings(value, field) ?? (Array.isArray(value) ? [] : undefined);
const enabled = struct({ enabled: boolean });
const onByDefault = inlineStruct({ enabled: withDefault(boolean, true) });

type Fields = Record<string, Decoder>;

/** The fields of every kind of policy, with those that one kind adds to `autogen` and `evaluation`. */
export function policyFields(autogen: Fields = {}, evaluation: Fields = {}): Fields {
  return {
    matchConstraints: matchResources,
    matchConditions: namedExpressions,
    variables: namedExpressions,
    auditAnnotations: list(struct({ key: string, valueExpression: string })),
    failurePolicy,
    webhookConfiguration: struct({ timeoutSeconds: integer(32) }),
    autogen: struct({ podControllers: struct({ controllers }), ...autogen }),
    evaluation: inlineStruct({
      admission: onByDefault,
      background: onByDefault,
      mode: withDefault(text, 'Kubernetes'),
      ...evaluation,
    }),
  };
}

export const validationFields: Fields = {
  validations: list(struct({ expression: string, message: text, messageExpression: text, reason: literal })),
  validationActions: withDefault(strings, ['Deny']),
};

/** A kind of Kyverno's group, in all the versions in which it is served. */
export function kyvernoKind<T>(kind: string, spec: Fields, validate: (object: T, root: Field) => void): Kind {
  const older = isNamespaced(kind) ? ['v1beta1'] : ['v1beta1', 'v1alpha1'];
  return {
    apiVersion: `${GROUP}/v1`,
    otherVersions: older.map((version) => `${GROUP}/${version}`),
    kind,
    namespaced: isNamespaced(kind),
    fields: { spec: inlineStruct(spec), status: ignored(anything) },
    validate: (object, root) => validate(object as T, root),
  };
}

/** Gives false if Usher does not run it, whatever else is wrong. */
function checkPolicy({ kind, spec }: Policy, root: Field): boolean {
  const refusal = refusalOf(kind, spec);
  if (refusal) root.at(...refusal.path).error(refusal.message, { hint: refusal.hint });
  if (refusal) return false;

  const field = root.at('spec');
  validateFailurePolicy(spec.failurePolicy, field);
  if (spec.evaluation.mode === 'JSON')
    field.at('evaluation', 'mode').warn('a policy in this mode judges no request, and runs only in its tests');
  else if (spec.matchConstraints?.resourceRules) validateSelection(spec.matchConstraints, field.at('matchConstraints'));
  else field.at('matchConstraints').required('a matchConstraints with at least one resource rule is required');

  const { timeoutSeconds = 10 } = spec.webhookConfiguration ?? {};
  if (timeoutSeconds < 1 || timeoutSeconds > 30)
    field.at('webhookConfiguration', 'timeoutSeconds').invalid(timeoutSeconds, 'must be between 1 and 30 seconds');
  spec.autogen?.podControllers?.controllers?.forEach((name, index) => {
    if (CONTROLLERS.includes(name) || name === 'none') return;
    const hint = `the controllers are ${CONTROLLERS.join(', ')}`;
    field.at('autogen', 'podControllers', 'controllers', index).warn('no controller has this name', { hint });
  });
  checkExpressions(compileSpec(kind, spec).expressions, kind, root);
  return true;
}

export function checkValidatingPolicy(policy: ValidatingPolicy, root: Field): void {
  if (!checkPolicy(policy, root)) return;
  policy.spec.validationActions.forEach((action, index) =>
    root.at('spec', 'validationActions', index).oneOf(action, ['Audit', 'Deny', 'Warn']),
  );
}

const PATCH_FIELDS = { ApplyConfiguration: 'applyConfiguration', JSONPatch: 'jsonPatch' } as const;

function checkMutatingPolicy(policy: MutatingPolicy, root: Field): void {
  if (!checkPolicy(policy, root)) return;
  const { kind, spec } = policy;
  if (!spec.evaluation.admission.enabled)
    root
      .at('spec', 'evaluation')
      .forbidden('disabling both admission and mutateExisting evaluation modes is not allowed');
  spec.mutations?.forEach((mutation, index) => {
    const field = root.at('spec', 'mutations', index);
    field.at('patchType').requiredOneOf(mutation.patchType, Object.keys(PATCH_FIELDS));
    for (const [patchType, key] of Object.entries(PATCH_FIELDS)) {
      if (patchType === mutation.patchType && !mutation[key])
        field.at(key).required(`must be specified when patchType is ${patchType}`);
    }
  });
  // The rewriting for controllers can break an expression. One copy tells as much as both.
  const [copy] = root.hasErrors() ? [] : controllerMatches(spec);
  for (const { path, source, compilation } of copy
    ? compileSpec(kind, mutatingCopy(spec, copy.path)).expressions
    : []) {
    const hint = 'set spec.autogen.podControllers.controllers to [] to judge Pods alone';
    if (compilation.issues)
      root.at(...path).error(`its copy for controllers does not compile: ${compilation.issues[0]?.message}`, { hint });
    else if (path.includes('applyConfiguration') && hasMisplacedMetadata(source))
      root
        .at(...path)
        .warn('as in Kyverno, its copy for controllers fails on each, since Object.metadata keeps its name', { hint });
  }
}

function checkException(exception: PolicyException, root: Field): void {
  const { policyRefs, reportResult } = exception.spec;
  const field = root.at('spec');
  field.at('reportResult').oneOf(reportResult, ['pass', 'skip']);
  if (!policyRefs) return field.at('policyRefs').required('must specify at least one policy ref');
  policyRefs.forEach((ref, index) => {
    for (const key of ['name', 'kind'] as const) if (!ref[key]) field.at('policyRefs', index, key).required();
  });
  // Only the `resource` of a namespaced policy differs between the kinds.
  for (const kind of new Map(policyRefs.map((ref) => [isNamespaced(ref.kind), ref.kind])).values()) {
    checkExpressions(
      compileException(exception, kind).map(({ expression }) => expression),
      kind,
      root,
    );
  }
}

const validatingFields = { ...policyFields({ validatingAdmissionPolicy: enabled }), ...validationFields };

const patch = struct({ expression: string });
const mutatingFields = {
  ...policyFields(
    { mutatingAdmissionPolicy: enabled },
    { mutateExisting: enabled, useServerSideApply: boolean, skipBackgroundRequests: boolean },
  ),
  mutations: list(struct({ patchType: string, applyConfiguration: patch, jsonPatch: patch })),
  reinvocationPolicy: text,
  targetMatchConstraints: anything,
  targetMatchConditions: namedExpressions,
};

const exceptionFields = {
  policyRefs: list(struct({ name: string, kind: string })),
  matchConditions: namedExpressions,
  images: strings,
  allowedValues: strings,
  expiresAt: time,
  reportResult: withDefault(text, 'skip'),
  properties: stringMap,
  evaluationMode: text,
};

export const KINDS: readonly Kind[] = [
  kyvernoKind('ValidatingPolicy', validatingFields, checkValidatingPolicy),
  kyvernoKind('NamespacedValidatingPolicy', validatingFields, checkValidatingPolicy),
  kyvernoKind('MutatingPolicy', mutatingFields, checkMutatingPolicy),
  kyvernoKind('NamespacedMutatingPolicy', mutatingFields, checkMutatingPolicy),
  { ...kyvernoKind('PolicyException', exceptionFields, checkException), namespaced: 'optional' },
];
