import {
  dnsSubdomain,
  inlineStruct,
  matchResources,
  pathSegment,
  quote,
  selector,
  STATIC_SUFFIX,
  string,
  strings,
  struct,
  text,
  validateSelection,
  validateSelector,
  withDefault,
  type Field,
  type Kind,
  type Tier,
  warnOfTreatment,
} from '@usher/manifests';
import {
  ADMISSION_API_VERSION,
  type BindingSpec,
  type MutatingAdmissionPolicyBinding,
  type ParamRef,
  type ValidatingAdmissionPolicyBinding,
} from '../resources.ts';
import { INLINE_HINT, OLDER_VERSIONS, validateMutableOperations } from './policies.ts';

const bindingFields = {
  policyName: string,
  paramRef: struct({ name: text, namespace: text, selector, parameterNotFoundAction: string }),
  matchResources,
};

function validateParamRef(reference: ParamRef, field: Field): void {
  if (reference.name) field.at('name').check(reference.name, pathSegment);
  if (reference.selector) validateSelector(reference.selector, field.at('selector'));
  if (reference.name && reference.selector) field.at('selector').forbidden('name and selector are mutually exclusive');
  if (!reference.name && !reference.selector) field.required('one of name or selector must be specified');
  field.at('parameterNotFoundAction').requiredOneOf(reference.parameterNotFoundAction, ['Allow', 'Deny']);
}

function validateBinding({ policyName, paramRef, matchResources }: BindingSpec, field: Field, tier: Tier): void {
  if (policyName) field.at('policyName').check(policyName, dnsSubdomain);
  else field.at('policyName').required();
  if (policyName && tier === 'static' && !policyName.endsWith(STATIC_SUFFIX)) {
    field.at('policyName').error(`spec.policyName ${quote(policyName)} must end with "${STATIC_SUFFIX}"`);
  }
  if (paramRef && tier !== 'static') validateParamRef(paramRef, field.at('paramRef'));
  else if (paramRef)
    field.at('paramRef').error('spec.paramRef is not supported for static manifests', { hint: INLINE_HINT });
  if (matchResources) validateSelection(matchResources, field.at('matchResources'));
}

function validateActions(actions: string[], field: Field): void {
  if (actions.length === 0)
    field.required('at least one validation action is required', 'add [Deny], [Warn] or [Audit]');
  const seen = new Set<string>();
  actions.forEach((action, index) => {
    field.at(index).oneOf(action, ['Audit', 'Deny', 'Warn']);
    field.at(index).unique(action, seen);
  });
  if (seen.has('Deny') && seen.has('Warn')) field.invalid(actions, 'must not contain both Deny and Warn');
}

export const validatingBinding: Kind<ValidatingAdmissionPolicyBinding> = {
  apiVersion: ADMISSION_API_VERSION,
  otherVersions: OLDER_VERSIONS,
  kind: 'ValidatingAdmissionPolicyBinding',
  plugin: 'ValidatingAdmissionPolicy',
  fields: { spec: inlineStruct({ ...bindingFields, validationActions: withDefault(strings, []) }) },
  validate({ metadata, spec }, root, tier) {
    warnOfTreatment(metadata, root.at('metadata', 'annotations'));
    validateBinding(spec, root.at('spec'), tier);
    validateActions(spec.validationActions, root.at('spec', 'validationActions'));
  },
};

export const mutatingBinding: Kind<MutatingAdmissionPolicyBinding> = {
  apiVersion: ADMISSION_API_VERSION,
  otherVersions: OLDER_VERSIONS,
  kind: 'MutatingAdmissionPolicyBinding',
  plugin: 'MutatingAdmissionPolicy',
  fields: { spec: inlineStruct(bindingFields) },
  validate({ spec }, root, tier) {
    validateBinding(spec, root.at('spec'), tier);
    validateMutableOperations(spec.matchResources, root.at('spec', 'matchResources'));
  },
};
