import type { ExceptionDefinition, ExceptionMatch } from '@usher/admission';
import { selectsEverything } from '@usher/api';
import { isJsonObject } from '@usher/json';
import {
  compileExpression,
  didYouMean,
  dnsLabel,
  inlineStruct,
  literal,
  namedExpressions,
  quote,
  selector,
  string,
  strings,
  struct,
  validateConditions,
  validateSelector,
  type CheckContext,
  type Decoder,
  type Field,
  type Kind,
  type NamedExpression,
  type Problem,
  type Resource,
} from '@usher/manifests';

export interface Exception extends Resource {
  apiVersion: 'usher/v1';
  kind: 'Exception';
  spec: { policies: string[]; match: ExceptionMatch; expires: string; reason: string };
}

const MATCH_FIELDS = {
  namespaces: strings,
  kinds: strings,
  names: strings,
  objectSelector: selector,
  matchConditions: namedExpressions,
};

/** An absent field matches everything, so one that a template left empty must not pass for absent. */
const match: Decoder = (value, field) => {
  for (const [key, each] of isJsonObject(value) ? Object.entries(value) : []) {
    const isEmpty = each === null || (Array.isArray(each) && each.length === 0);
    if (isEmpty && Object.hasOwn(MATCH_FIELDS, key))
      field.at(key).unreadable('must not be empty', 'fill it or remove it');
  }
  return struct(MATCH_FIELDS)(value, field);
};

const INSTANT = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;

function validateExpiry(expires: string | undefined, field: Field): void {
  if (!expires) return field.required(undefined, 'every exception ends: give a time such as "2027-03-01T00:00:00Z"');
  const day = INSTANT.exec(expires)?.[1];
  // `Date` would take 30 February for a day in March.
  if (day && !Number.isNaN(Date.parse(expires)) && new Date(day).toISOString().startsWith(day)) return;
  const example = /^\d{4}-\d\d-\d\d$/.test(expires) ? expires : '2027-03-01';
  field.invalid(expires, `must be a time with its zone, such as "${example}T00:00:00Z"`);
}

function validatePatterns(patterns: readonly string[] = [], field: Field, rule: (name: string) => string[]): void {
  patterns.forEach((pattern, index) => {
    if (pattern.slice(0, -1).includes('*')) field.at(index).invalid(pattern, 'a * may stand only at the end');
    else if (!pattern.endsWith('*')) field.at(index).check(pattern, rule);
  });
}

const objectName = (name: string): string[] => (/^[^/]+$/.test(name) ? [] : ["must be an object's name alone"]);
const kindName = (name: string): string[] =>
  /^[A-Z][A-Za-z\d-]*$/.test(name) ? [] : ['must be a kind, such as "Pod"'];

function validateMatch(given: ExceptionMatch | undefined, field: Field): void {
  if (!given || Object.keys(given).length === 0) {
    return field.required(`give at least one of ${Object.keys(MATCH_FIELDS).join(', ')}`);
  }
  const { namespaces, kinds, names, objectSelector } = given;
  const conditions = given.matchConditions as NamedExpression[] | undefined;
  validatePatterns(namespaces, field.at('namespaces'), dnsLabel);
  validatePatterns(names, field.at('names'), objectName);
  kinds?.forEach((kind, index) => field.at('kinds', index).check(kind, kindName));
  if (objectSelector) validateSelector(objectSelector, field.at('objectSelector'));
  if (objectSelector && selectsEverything(objectSelector)) {
    field.at('objectSelector').error('must not be empty', { hint: 'fill it or remove it' });
  }
  validateConditions(conditions, field.at('matchConditions'));
  conditions?.forEach(({ expression }, index) => {
    const read = compileExpression('matchCondition', expression, {}).program?.variables ?? [];
    if (![...read].some((name) => name.startsWith('authorizer'))) return;
    field
      .at('matchConditions', index, 'expression')
      .forbidden('an exception has no authorizer', 'use request.userInfo');
  });
}

export const exception: Kind<Exception> = {
  apiVersion: 'usher/v1',
  kind: 'Exception',
  fields: { spec: inlineStruct({ policies: strings, match, expires: literal, reason: string }) },
  validate({ spec }, root) {
    if (!spec.policies) root.at('spec', 'policies').required('name the policies to be excused from');
    validateMatch(spec.match, root.at('spec', 'match'));
    validateExpiry(spec.expires, root.at('spec', 'expires'));
    if (!spec.reason.trim()) root.at('spec', 'reason').required('say why, for whoever has to renew or end it');
  },
};

const exceptionsAmong = (resources: readonly Resource[]): Exception[] =>
  resources.filter((each): each is Exception => each.kind === exception.kind);

export function describeExceptions(resources: readonly Resource[]): ExceptionDefinition[] {
  return exceptionsAmong(resources).map(({ kind, metadata, spec }) => ({
    name: metadata.name,
    source: { kind, metadata },
    ...spec,
  }));
}

/** Suggestions compare with every hook's name, so a file full of wrong names gets only a few. */
const MAX_SUGGESTIONS = 20;

export function* checkExceptions(resources: readonly Resource[], context: CheckContext): Iterable<Problem> {
  let suggestions = 0;
  for (const each of exceptionsAmong(resources).filter(context.isValid)) {
    for (const [index, name] of each.spec.policies.entries()) {
      if (context.hookNames().has(name) || context.unreadNames.has(name)) continue;
      const path = ['spec', 'policies', index];
      const meant = suggestions++ < MAX_SUGGESTIONS ? didYouMean(name, [...context.hookNames()]) : undefined;
      yield context.apiPolicies
        ? context.warning(each, path, `no file has the policy ${quote(name)}, so the cluster must`, meant)
        : context.error(each, path, `there is no policy ${quote(name)}`, meant ?? 'use the name that its denial gives');
    }
    if (context.now !== undefined && Date.parse(each.spec.expires) <= context.now) {
      yield context.warning(each, ['spec', 'expires'], 'it has expired, and excuses nothing', 'remove it or renew it');
    }
  }
}
