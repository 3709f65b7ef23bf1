import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { decodeResource, Field, findKind, formatPath, type Kind, type Resource } from '@usher/manifests';
import { ADMISSION_API_VERSION } from '../resources.ts';
import { mutatingBinding, validatingBinding } from './bindings.ts';
import { mutatingPolicy, validatingPolicy } from './policies.ts';
import { mutatingWebhooks, validatingWebhooks } from './webhooks.ts';

/** What `--api-policies` reads from a cluster. Every cluster serves the first. */
export const STORED_KINDS: readonly Kind[] = [validatingPolicy, validatingBinding, mutatingPolicy, mutatingBinding];

export const KUBERNETES_KINDS: readonly Kind[] = [...STORED_KINDS, validatingWebhooks, mutatingWebhooks];

/** The older versions of policies and bindings have v1's fields. Those of webhooks have other defaults. */
export function asStableVersion(object: JsonObject): JsonObject {
  const isOlder = STORED_KINDS.some(
    ({ kind, otherVersions }) => kind === object.kind && otherVersions?.includes(String(object.apiVersion)),
  );
  return isOlder ? { ...object, apiVersion: ADMISSION_API_VERSION } : object;
}

/**
 * Defaults and validates a policy or binding as a cluster stores it: no suffix rule, and parameters are allowed.
 * Unknown fields, `status` and the server's metadata are dropped. With errors, `resource` is the best reading there
 * is, and may lack required parts.
 */
export function decodeApiObject(value: Json): { resource: Resource | undefined; errors: string[] } {
  const root = new Field();
  const object = isJsonObject(value) ? asStableVersion(value) : value;
  const kind = findKind(object, KUBERNETES_KINDS, root);
  const resource = kind && decodeResource(object, kind, root, 'api');
  const errors = root.findings.filter(({ severity, unknown }) => severity === 'error' && !unknown);
  return { resource, errors: errors.map(({ path, message }) => `${formatPath(path)}: ${message}`) };
}
