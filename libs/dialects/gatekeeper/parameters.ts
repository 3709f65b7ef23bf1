// A constraint's parameters under its template's schema, as the API server defaults and checks a custom resource.
import { compile, compileRegex, createEnvironment, isError, Run, types, type Compilation } from '@usher/cel';
import { canonicalJson, getOwn, isJsonObject, jsonEqual, type Json, type JsonObject } from '@usher/json';
import { didYouMean, Field, quote } from '@usher/manifests';
import { select, withDefaults } from '@usher/objects';
import type { Constraint, Template } from './types.ts';

const isNumber = (value: Json | undefined): value is number | bigint =>
  typeof value === 'number' || typeof value === 'bigint';

const TYPES: Record<string, (value: Json) => boolean> = {
  array: Array.isArray,
  boolean: (value) => typeof value === 'boolean',
  integer: (value) => typeof value === 'bigint' || Number.isInteger(value),
  number: isNumber,
  object: isJsonObject,
  string: (value) => typeof value === 'string',
};

const RULES = 'x-kubernetes-validations';

const asSchema = (value: Json | undefined): JsonObject | undefined => (isJsonObject(value) ? value : undefined);
const listAt = (schema: JsonObject, key: string): Json[] => (Array.isArray(schema[key]) ? schema[key] : []);

const compileRule = ({ rule }: JsonObject): Compilation =>
  compile(createEnvironment({ variables: { self: types.dyn, oldSelf: types.dyn } }), String(rule));

/** Refuses what would make the schema mean less than it says. */
export function validateSchema(given: Json | undefined, field: Field): void {
  const schema = asSchema(given);
  if (!schema) return;
  if (schema.type != null) field.at('type').oneOf(String(schema.type), Object.keys(TYPES));
  if (schema.$ref != null) field.at('$ref').forbidden('$ref is not supported');
  const regex = typeof schema.pattern === 'string' && compileRegex(schema.pattern);
  if (isError(regex)) field.at('pattern').error(regex.message);
  select(schema, RULES).forEach((rule, index) => {
    const compilation = compileRule(rule);
    if (!compilation.program) field.at(RULES, index, 'rule').error(`compilation failed: ${compilation.message}`);
  });
  for (const [key, inner] of Object.entries(asSchema(schema.properties) ?? {})) {
    validateSchema(inner, field.at('properties', key));
  }
  for (const key of ['items', 'additionalProperties', 'not']) validateSchema(schema[key], field.at(key));
  for (const key of ['allOf', 'anyOf', 'oneOf']) {
    listAt(schema, key).forEach((inner, index) => validateSchema(inner, field.at(key, index)));
  }
}

/** With the schema's defaults. */
export function parametersOf({ spec: { parameters } }: Constraint, template: Template): Json | undefined {
  const schema = template.spec.crd.spec.validation.openAPIV3Schema;
  if (!schema) return parameters;
  const version = { schema: { openAPIV3Schema: { properties: { parameters: schema } } } };
  return withDefaults(parameters === undefined ? {} : { parameters }, version).parameters;
}

function checkSize(size: number, schema: JsonObject, of: string, field: Field): void {
  const [least, most] = [schema[`min${of}`], schema[`max${of}`]];
  const unit = of === 'Length' ? 'characters' : of.toLowerCase();
  if (isNumber(least) && size < least) field.error(`must have at least ${least} ${unit}`);
  if (isNumber(most) && size > most) field.error(`must have at most ${most} ${unit}`);
}

function checkNumber(value: number | bigint, schema: JsonObject, field: Field): void {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  if (isNumber(minimum) && (exclusiveMinimum ? value <= minimum : value < minimum)) {
    field.invalid(value, `must be ${exclusiveMinimum ? 'greater than' : 'at least'} ${minimum}`);
  }
  if (isNumber(maximum) && (exclusiveMaximum ? value >= maximum : value > maximum)) {
    field.invalid(value, `must be ${exclusiveMaximum ? 'less than' : 'at most'} ${maximum}`);
  }
  const times = isNumber(multipleOf) ? Number(value) / Number(multipleOf) : 0;
  if (Math.abs(times - Math.round(times)) > 1e-9) field.invalid(value, `must be a multiple of ${quote(multipleOf!)}`);
}

function checkString(value: string, schema: JsonObject, field: Field): void {
  checkSize([...value].length, schema, 'Length', field);
  const regex = typeof schema.pattern === 'string' && compileRegex(schema.pattern);
  if (regex && !isError(regex) && !regex.test(value, new Run(Infinity))) {
    field.invalid(value, `must match ${quote(schema.pattern!)}`);
  }
}

function checkList(items: Json[], schema: JsonObject, isOpen: boolean, field: Field): void {
  checkSize(items.length, schema, 'Items', field);
  const type = schema['x-kubernetes-list-type'];
  const keys = listAt(schema, 'x-kubernetes-list-map-keys').map(String);
  const seen = new Set<string>();
  const itemSchema = asSchema(schema.items);
  items.forEach((item, index) => {
    if (itemSchema) check(item, itemSchema, isOpen, field.at(index));
    if (type !== 'set' && type !== 'map') return;
    const identity = type === 'map' && isJsonObject(item) ? keys.map((key) => getOwn(item, key) ?? null) : item;
    field.at(index).unique(canonicalJson(identity), seen);
  });
}

function checkMapping(value: JsonObject, schema: JsonObject, isOpen: boolean, field: Field): void {
  checkSize(Object.keys(value).length, schema, 'Properties', field);
  for (const key of listAt(schema, 'required').map(String)) if (!Object.hasOwn(value, key)) field.at(key).required();
  const [properties, others] = [asSchema(schema.properties) ?? {}, schema.additionalProperties];
  const keepsOthers =
    others === true || (others !== false && (isOpen || schema['x-kubernetes-preserve-unknown-fields']));
  for (const [key, item] of Object.entries(value)) {
    const inner = asSchema(getOwn(properties, key) ?? others);
    if (inner) check(item, inner, isOpen, field.at(key));
    else if (!keepsOthers) {
      const names = Object.keys(properties);
      const hint = didYouMean(key, names) ?? `the template's schema has ${names.join(', ') || 'no field here'}`;
      field.at(key).error(`unknown field ${quote(key)}`, { hint, within: 'key' });
    }
  }
}

function checkAlternatives(value: Json, schema: JsonObject, field: Field): void {
  const holds = (inner: Json): boolean => {
    const trial = new Field();
    check(value, asSchema(inner) ?? {}, true, trial);
    return !trial.hasErrors();
  };
  for (const inner of select(schema, 'allOf')) check(value, inner, true, field);
  const [any, one] = [listAt(schema, 'anyOf'), listAt(schema, 'oneOf')];
  if (any.length > 0 && !any.some(holds)) field.error('must fit at least one schema of anyOf');
  if (one.length > 0 && one.filter(holds).length !== 1) field.error('must fit exactly one schema of oneOf');
  if (schema.not && holds(schema.not)) field.error('must not fit the schema under "not"');
}

function checkRules(value: Json, schema: JsonObject, field: Field): void {
  for (const rule of select(schema, RULES)) {
    const { program } = compileRule(rule);
    // A rule on updates has nothing to compare a file with.
    if (!program || program.variables.has('oldSelf')) continue;
    const result = program.evaluate({ self: value });
    if (result === true) continue;
    field.error(isError(result) ? result.message : String(rule.message ?? `failed rule: ${String(rule.rule)}`));
  }
}

/** `isOpen` lets fields pass that the schema does not have. */
function check(value: Json, schema: JsonObject, isOpen: boolean, field: Field): void {
  if (value === null && schema.nullable) return;
  const types = schema['x-kubernetes-int-or-string'] ? ['integer', 'string'] : schema.type ? [String(schema.type)] : [];
  if (types.length > 0 && !types.some((type) => TYPES[type]?.(value))) {
    const hint = schema.type === 'string' && typeof value !== 'object' ? 'put it in quotes' : undefined;
    return field.invalid(value, `must be of type ${types.join(' or ')}`, { hint });
  }
  const choices = listAt(schema, 'enum');
  if (choices.length > 0 && !choices.some((choice) => jsonEqual(choice, value))) {
    field.error(`Unsupported value: ${quote(value)}: supported values: ${choices.map(quote).join(', ')}`);
  }
  if (isNumber(value)) checkNumber(value, schema, field);
  else if (typeof value === 'string') checkString(value, schema, field);
  else if (Array.isArray(value)) checkList(value, schema, isOpen, field);
  else if (isJsonObject(value)) checkMapping(value, schema, isOpen, field);
  checkAlternatives(value, schema, field);
  checkRules(value, schema, field);
}

export function validateParameters(constraint: Constraint, template: Template, field: Field): void {
  const { openAPIV3Schema: schema = {}, legacySchema } = template.spec.crd.spec.validation;
  const parameters = parametersOf(constraint, template);
  if (parameters !== undefined) check(parameters, schema, legacySchema, field);
}
