import { parseJson } from '@usher/json';
import { applyPatch } from '@usher/patch';
import { podRequest } from '@usher/testing';

/** The AdmissionRequest that creates a core object, such as a ConfigMap. */
export function requestFor(object, fields = {}) {
  const resource = { group: '', version: 'v1', resource: `${object.kind.toLowerCase()}s` };
  const kind = { group: '', version: 'v1', kind: object.kind };
  return podRequest({}, { kind, resource, name: object.metadata.name, object, ...fields });
}

export const patchText = (response) => Buffer.from(response.patch ?? btoa('[]'), 'base64').toString();

export const patched = (object, response) => applyPatch(object, parseJson(patchText(response)));
