import { STATIC_SUFFIX } from '../configuration.ts';
import type {
  BindingSpec,
  MutatingAdmissionPolicyBinding,
  ParamRef,
  ValidatingAdmissionPolicyBinding,
} from '../resources.ts';
import { inlineStruct, string, strings, struct, text, withDefault } from '../validation/decoders.ts';
import { quote, type Field } from '../validation/field.ts';
import { matchResources, selector, validateSelection, validateSelector } from '../validation/matching.ts';
import { dnsSubdomain, pathSegment } from '../validation/names.ts';
import { ADMISSION_API_VERSION, type Form, type Kind } from './kind.ts';
import { INLINE_HINT, validateMutableOperations } from './policies.ts';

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

function validateBinding({ policyName, paramRef, matchResources }: BindingSpec, field: Field, form: Form): void {
  if (policyName) field.at('policyName').check(policyName, dnsSubdomain);
  else field.at('policyName').required();
  if (policyName && form === 'static' && !policyName.endsWith(STATIC_SUFFIX)) {
    field.at('policyName').error(`spec.policyName ${quote(policyName)} must end with "${STATIC_SUFFIX}"`);
  }
  if (paramRef && form === 'api') validateParamRef(paramRef, field.at('paramRef'));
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
  kind: 'ValidatingAdmissionPolicyBinding',
  collection: 'validatingBindings',
  plugin: 'ValidatingAdmissionPolicy',
  fields: { spec: inlineStruct({ ...bindingFields, validationActions: withDefault(strings, []) }) },
  validate({ spec }, root, form) {
    validateBinding(spec, root.at('spec'), form);
    validateActions(spec.validationActions, root.at('spec', 'validationActions'));
  },
};

export const mutatingBinding: Kind<MutatingAdmissionPolicyBinding> = {
  apiVersion: ADMISSION_API_VERSION,
  kind: 'MutatingAdmissionPolicyBinding',
  collection: 'mutatingBindings',
  plugin: 'MutatingAdmissionPolicy',
  fields: { spec: inlineStruct(bindingFields) },
  validate({ spec }, root, form) {
    validateBinding(spec, root.at('spec'), form);
    validateMutableOperations(spec.matchResources, root.at('spec', 'matchResources'));
  },
};
