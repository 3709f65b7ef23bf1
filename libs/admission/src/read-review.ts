import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import type { AdmissionRequest, AdmissionReview } from '@usher/api';

/** The value is no AdmissionReview. The message names the cause, for a 400. */
export class InvalidReviewError extends Error {}

export type IncomingReview = AdmissionReview & { request: AdmissionRequest };

const OPERATIONS = new Set<Json | undefined>(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']);

/** Checks a parsed body and returns it as it is. Throws `InvalidReviewError`. */
export function readReview(body: Json): IncomingReview {
  if (!isJsonObject(body)) refuse('the body', 'a JSON object');
  if (body.kind !== 'AdmissionReview') refuse('kind', '"AdmissionReview"');
  if (body.apiVersion !== 'admission.k8s.io/v1' && body.apiVersion !== 'admission.k8s.io/v1beta1') {
    refuse('apiVersion', '"admission.k8s.io/v1" or "admission.k8s.io/v1beta1"');
  }
  if (!isJsonObject(body.request)) refuse('request', 'present and an object');
  checkRequest(body.request);
  return body as unknown as IncomingReview;
}

function refuse(field: string, wanted: string): never {
  throw new InvalidReviewError(`not an AdmissionReview: ${field} must be ${wanted}`);
}

function checkRequest(request: JsonObject): void {
  if (!isName(request.uid)) refuse('request.uid', 'a non-empty string');
  if (!OPERATIONS.has(request.operation)) refuse('request.operation', 'CREATE, UPDATE, DELETE or CONNECT');
  checkGroupVersion(request.kind, 'request.kind', 'kind');
  checkGroupVersion(request.resource, 'request.resource', 'resource');
  if (request.requestKind != null) checkGroupVersion(request.requestKind, 'request.requestKind', 'kind');
  if (request.requestResource != null)
    checkGroupVersion(request.requestResource, 'request.requestResource', 'resource');
  checkText(request.subResource, 'request.subResource');
  checkText(request.requestSubResource, 'request.requestSubResource');
  checkText(request.name, 'request.name');
  checkText(request.namespace, 'request.namespace');
  if (request.dryRun != null && typeof request.dryRun !== 'boolean') refuse('request.dryRun', 'a boolean');
  checkObject(request.object, 'request.object');
  checkObject(request.oldObject, 'request.oldObject');
  checkUser(request.userInfo);
}

const isName = (value: Json | undefined): boolean => typeof value === 'string' && value !== '';
const isText = (value: Json): boolean => typeof value === 'string';
const isTextList = (value: Json): boolean => value === null || (Array.isArray(value) && value.every(isText));

/** A part that is missing or mistyped would match no rule, and so be allowed. */
function checkGroupVersion(value: Json | undefined, field: string, last: 'kind' | 'resource'): void {
  if (!isJsonObject(value)) refuse(field, `an object with group, version and ${last}`);
  if (typeof value.group !== 'string') refuse(`${field}.group`, 'a string, "" for the core group');
  if (!isName(value.version)) refuse(`${field}.version`, 'a non-empty string');
  if (!isName(value[last])) refuse(`${field}.${last}`, 'a non-empty string');
}

function checkText(value: Json | undefined, field: string): void {
  if (value != null && typeof value !== 'string') refuse(field, 'a string');
}

function checkObject(value: Json | undefined, field: string): void {
  if (value != null && !isJsonObject(value)) refuse(field, 'an object or null');
}

function checkUser(user: Json | undefined): void {
  if (user == null) return;
  if (!isJsonObject(user)) refuse('request.userInfo', 'an object');
  checkText(user.username, 'request.userInfo.username');
  checkText(user.uid, 'request.userInfo.uid');
  if (user.groups != null && !isTextList(user.groups)) refuse('request.userInfo.groups', 'a list of strings');
  if (user.extra != null && !(isJsonObject(user.extra) && Object.values(user.extra).every(isTextList))) {
    refuse('request.userInfo.extra', 'a map of lists of strings');
  }
}
