import { isJsonObject, parseJson, type Json, type JsonObject } from '@usher/json';
import type { SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';

export type ReviewVersion = 'v1' | 'v1beta1';

/** The text is not a SubjectAccessReview. The message names the field. */
export class InvalidAccessReviewError extends Error {}

const KIND = 'SubjectAccessReview';
const API_VERSIONS = { v1: 'authorization.k8s.io/v1', v1beta1: 'authorization.k8s.io/v1beta1' } as const;
const ATTRIBUTES = ['namespace', 'verb', 'group', 'version', 'resource', 'subresource', 'name'];

/** Reads a question in either version, and gives its spec in the v1 form. */
export function readAccessReview(text: string): { version: ReviewVersion; spec: SubjectAccessReviewSpec } {
  const { apiVersion, kind, spec } = parseObject(text);
  const version = apiVersion === API_VERSIONS.v1 ? 'v1' : apiVersion === API_VERSIONS.v1beta1 ? 'v1beta1' : undefined;
  if (!version) invalid(`apiVersion must be ${API_VERSIONS.v1} or ${API_VERSIONS.v1beta1}`);
  if (kind !== KIND) invalid(`kind must be ${KIND}`);
  if (!isJsonObject(spec)) invalid('spec must be an object');

  const groupsKey = version === 'v1' ? 'groups' : 'group';
  checkSubject(spec, groupsKey);
  checkAttributes(spec);
  return { version, spec: (version === 'v1' ? spec : { ...spec, groups: spec.group }) as SubjectAccessReviewSpec };
}

export function writeAnswer(version: ReviewVersion, status: SubjectAccessReviewStatus): string {
  return `{"apiVersion":"${API_VERSIONS[version]}","kind":"${KIND}","status":${JSON.stringify(status)}}`;
}

export function writeQuestion(version: ReviewVersion, { groups, ...spec }: SubjectAccessReviewSpec): string {
  return JSON.stringify({
    kind: KIND,
    apiVersion: API_VERSIONS[version],
    metadata: {},
    spec: version === 'v1' ? { ...spec, groups } : { ...spec, group: groups },
    status: { allowed: false },
  });
}

/** Reads an authorizer's answer, which may leave out its type but may not name another. */
export function readAnswer(version: ReviewVersion, text: string): SubjectAccessReviewStatus {
  const { apiVersion, kind, status } = parseObject(text);
  if (apiVersion && apiVersion !== API_VERSIONS[version]) invalid(`apiVersion must be ${API_VERSIONS[version]}`);
  if (kind && kind !== KIND) invalid(`kind must be ${KIND}`);
  const fields = optionalObject(status, 'status') ?? {};
  checkTypes(fields, 'status', ['allowed', 'denied'], 'boolean');
  checkTypes(fields, 'status', ['reason'], 'string');
  return { allowed: fields.allowed === true, denied: fields.denied === true, reason: String(fields.reason ?? '') };
}

function checkSubject(spec: JsonObject, groupsKey: string): void {
  checkTypes(spec, 'spec', ['user', 'uid'], 'string');
  if (!isOptionalStrings(spec[groupsKey])) invalid(`spec.${groupsKey} must be a list of strings`);
  const extra = optionalObject(spec.extra, 'spec.extra');
  if (extra && !Object.values(extra).every(isOptionalStrings)) invalid('spec.extra must hold lists of strings');
}

function checkAttributes(spec: JsonObject): void {
  const resource = optionalObject(spec.resourceAttributes, 'spec.resourceAttributes');
  const other = optionalObject(spec.nonResourceAttributes, 'spec.nonResourceAttributes');
  if (!resource === !other) invalid('spec must have exactly one of resourceAttributes and nonResourceAttributes');
  if (other) checkTypes(other, 'spec.nonResourceAttributes', ['path', 'verb'], 'string');
  if (!resource) return;
  checkTypes(resource, 'spec.resourceAttributes', ATTRIBUTES, 'string');
  checkSelector(resource.fieldSelector, 'spec.resourceAttributes.fieldSelector');
  checkSelector(resource.labelSelector, 'spec.resourceAttributes.labelSelector');
}

function checkSelector(value: Json | undefined, path: string): void {
  const selector = optionalObject(value, path);
  if (!selector) return;
  checkTypes(selector, path, ['rawSelector'], 'string');
  const requirements = selector.requirements ?? [];
  if (!Array.isArray(requirements) || !requirements.every(isRequirement)) {
    invalid(`${path}.requirements must be a list of {key, operator, values}`);
  }
  if (selector.rawSelector && requirements.length) invalid(`${path} cannot have both rawSelector and requirements`);
}

function isRequirement(item: Json): boolean {
  if (!isJsonObject(item)) return false;
  return typeof item.key === 'string' && typeof item.operator === 'string' && isOptionalStrings(item.values);
}

function isOptionalStrings(value: Json | undefined): boolean {
  return value == null || (Array.isArray(value) && value.every((item) => typeof item === 'string'));
}

function checkTypes(object: JsonObject, path: string, keys: string[], type: 'string' | 'boolean'): void {
  for (const key of keys) {
    const value = object[key];
    if (value != null && typeof value !== type) invalid(`${path}.${key} must be a ${type}`);
  }
}

function optionalObject(value: Json | undefined, path: string): JsonObject | undefined {
  if (value == null) return undefined;
  return isJsonObject(value) ? value : invalid(`${path} must be an object`);
}

function parseObject(text: string): JsonObject {
  let value: Json;
  try {
    value = parseJson(text);
  } catch (error) {
    invalid(`the body is not valid JSON: ${(error as Error).message}`);
  }
  return isJsonObject(value) ? value : invalid('the body must be a JSON object');
}

function invalid(message: string): never {
  throw new InvalidAccessReviewError(message);
}
