import { getOwn, isJsonObject, jsonEqual, type Json } from '@usher/json';
import {
  anything,
  inlineStruct,
  list,
  string,
  strings,
  struct,
  text,
  withDefault,
  type Decoder,
  type Field,
  type Kind,
} from '@usher/manifests';
import { splitImage } from '../mutation/edits.ts';
import { parseLocation, type Step } from '../mutation/location.ts';
import type { Mutator } from '../types.ts';
import { applyToFields, match, status, validateApplyTo, validateMatch } from './match.ts';

export const NO_EXTERNAL_DATA = 'Usher does not support external data';

type Parameters = Mutator['spec']['parameters'];

/** Checks what is particular to one kind. `spec` is the field. */
type Rules = (parameters: Parameters, steps: Step[], spec: Field) => void;

const pathTests = list(struct({ subPath: string, condition: string }));
const assign = inlineStruct({ value: anything, fromMetadata: struct({ field: string }), externalData: anything });

function stepsAt(location: string, field: Field): Step[] | undefined {
  const parsed = parseLocation(location);
  if (typeof parsed !== 'number') return parsed;
  const hint = 'write it as in spec.containers[name: *].image, and quote a name that holds a dot or a slash';
  return void field.error(location ? 'this is not a valid location' : 'Required value', { hint, within: parsed });
}

function validatePathTests({ pathTests: tests = [] }: Parameters, steps: Step[], field: Field): void {
  const depths: Record<string, number[]> = { MustExist: [], MustNotExist: [] };
  tests.forEach(({ subPath, condition }, index) => {
    field.at(index, 'condition').requiredOneOf(condition, Object.keys(depths));
    const prefix = stepsAt(subPath, field.at(index, 'subPath'));
    if (!prefix) return;
    getOwn(depths, condition)?.push(prefix.length);
    if (!jsonEqual(prefix, steps.slice(0, prefix.length))) {
      field.at(index, 'subPath').invalid(subPath, 'must be a prefix of the location');
    }
  });
  if (depths.MustExist?.some((needed) => depths.MustNotExist?.some((absent) => absent <= needed))) {
    field.error('these conflict: a path cannot exist where it or its parent must not');
  }
}

function validateAssign({ assign: given = {} }: Parameters, field: Field): void {
  if (given.externalData !== undefined) field.at('externalData').error(NO_EXTERNAL_DATA, { within: 'key' });
  else if (Object.keys(given).length !== 1) field.error('must have one of value and fromMetadata');
  if (given.fromMetadata) field.at('fromMetadata', 'field').oneOf(given.fromMetadata.field, ['name', 'namespace']);
}

function validateBelowMetadata(steps: Step[], mayEndInItem: boolean, field: Field): void {
  const [parent, last] = [steps.at(-2), steps.at(-1) as Step];
  if (jsonEqual(steps[0], { field: 'metadata' })) field.forbidden("it can't change metadata", 'use AssignMetadata');
  if ('key' in last && !mayEndInItem) field.forbidden("it must end in a field, not in a list's item");
  if (parent && 'key' in parent && 'field' in last && parent.key === last.field) {
    field.forbidden("it can't change the key of a list's item");
  }
}

const assignRules: Rules = (parameters, steps, spec) => {
  validateAssign(parameters, spec.at('parameters', 'assign'));
  validateBelowMetadata(steps, true, spec.at('location'));
  const [last, value] = [steps.at(-1) as Step, parameters.assign?.value];
  if (!('key' in last)) return;
  if (last.value === null) spec.at('location').forbidden("it can't end in *");
  else if (!isJsonObject(value) || getOwn(value, last.key) !== last.value) {
    spec.at('parameters', 'assign', 'value').error(`must be a mapping whose ${last.key} is ${last.value}`);
  }
};

const metadataRules: Rules = (parameters, steps, spec) => {
  validateAssign(parameters, spec.at('parameters', 'assign'));
  const [first, second, ...rest] = steps.map((step) => ('field' in step ? step.field : undefined));
  if (first !== 'metadata' || (second !== 'labels' && second !== 'annotations') || rest.length !== 1 || !rest[0]) {
    const hint = 'quote a key that holds a dot or a slash, as in metadata.labels."example.com/owner"';
    spec.at('location').error('must name one label or one annotation', { hint });
  }
  const value: Json = parameters.assign?.value ?? '';
  string(value, spec.at('parameters', 'assign', 'value'));
};

const setRules: Rules = ({ operation = '' }, steps, spec) => {
  validateBelowMetadata(steps, false, spec.at('location'));
  spec.at('parameters', 'operation').oneOf(operation, ['merge', 'prune']);
};

const IMAGE_PARTS = [
  ['assignDomain', /^(?:\w[\w-]*\.[\w.-]*\w|localhost)(?::\d+)?$/, 'a domain such as registry.example.com:5000'],
  ['assignPath', /^[a-z\d]+(?:(?:[./]|__?|-+)[a-z\d]+)*$/, 'a path such as library/nginx'],
  ['assignTag', /^(?::\w[\w.-]{0,127}|@[a-z][a-z\d]*(?:[-_+.][a-z][a-z\d]*)*:[\da-f]{32,})$/i, ':tag or @digest'],
] as const;

const imageRules: Rules = (parameters, steps, spec) => {
  validateBelowMetadata(steps, false, spec.at('location'));
  const field = spec.at('parameters');
  if (IMAGE_PARTS.every(([key]) => !parameters[key])) field.required('one of assignDomain, assignPath and assignTag');
  for (const [key, pattern, expected] of IMAGE_PARTS) {
    const part = parameters[key];
    if (part && !pattern.test(part)) field.at(key).invalid(part, `must be ${expected}`);
  }
  const { assignDomain, assignPath = '' } = parameters;
  if (!assignDomain && splitImage(assignPath).domain) {
    field.at('assignPath').invalid(assignPath, 'its first part would be read as a domain, so give assignDomain too');
  }
};

function mutatorKind(kind: Mutator['kind'], parameters: Record<string, Decoder>, rules: Rules): Kind<Mutator> {
  const hasApplyTo = kind !== 'AssignMetadata';
  return {
    apiVersion: 'mutations.gatekeeper.sh/v1',
    kind,
    otherVersions: ['mutations.gatekeeper.sh/v1beta1', 'mutations.gatekeeper.sh/v1alpha1'],
    // A sample of Gatekeeper's own library has one.
    takesCapitals: true,
    fields: {
      spec: inlineStruct({
        ...(hasApplyTo && { applyTo: list(struct({ ...applyToFields, operations: strings })) }),
        match,
        location: string,
        parameters: inlineStruct(parameters),
      }),
      status,
    },
    validate({ metadata, spec }, root) {
      if (/[A-Z]/.test(metadata.name)) root.at('metadata', 'name').warn('an API server refuses a name with capitals');
      const field = root.at('spec');
      if (hasApplyTo) validateApplyTo(spec.applyTo, field.at('applyTo'));
      validateMatch(spec.match, field.at('match'));
      const steps = stepsAt(spec.location, field.at('location'));
      if (!steps) return;
      validatePathTests(spec.parameters, steps, field.at('parameters', 'pathTests'));
      rules(spec.parameters, steps, field);
    },
  };
}

export const MUTATOR_KINDS = [
  mutatorKind('Assign', { assign, pathTests }, assignRules),
  mutatorKind('AssignMetadata', { assign }, metadataRules),
  mutatorKind(
    'ModifySet',
    { operation: withDefault(text, 'merge'), values: struct({ fromList: list(anything) }), pathTests },
    setRules,
  ),
  mutatorKind('AssignImage', { assignDomain: text, assignPath: text, assignTag: text, pathTests }, imageRules),
];
