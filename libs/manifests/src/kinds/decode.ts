import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { STATIC_SUFFIX } from '../configuration.ts';
import type { Document } from '../documents/document.ts';
import { formatPath, type Problem } from '../problem.ts';
import type { Resource } from '../resources.ts';
import { string, struct } from '../validation/decoders.ts';
import { Field, quote, toProblem } from '../validation/field.ts';
import { essentialMetadata, metadata, validateMetadata } from '../validation/metadata.ts';
import { didYouMean } from '../validation/suggest.ts';
import { authorizationPolicy } from './authorization-policy.ts';
import { mutatingBinding, validatingBinding } from './bindings.ts';
import { ADMISSION_API_VERSION, type Form, type Kind } from './kind.ts';
import { mutatingPolicy, validatingPolicy } from './policies.ts';
import { clusterWasmPolicy, namespacedWasmPolicy } from './wasm-policies.ts';
import { mutatingWebhooks, validatingWebhooks } from './webhooks.ts';

export const KINDS: readonly Kind[] = [
  validatingPolicy,
  validatingBinding,
  mutatingPolicy,
  mutatingBinding,
  validatingWebhooks,
  mutatingWebhooks,
  clusterWasmPolicy,
  namespacedWasmPolicy,
  authorizationPolicy,
];

const MISPLACED = new Map([
  ['TestSuite', 'move it to a subdirectory, such as tests/'],
  ['AdmissionConfiguration', 'keep it outside this directory, and pass it as --admission-control-config-file'],
  ['AuthorizationConfiguration', 'keep it outside this directory, and pass it as --authorization-config'],
]);

/** The kind that a document claims to be, or undefined after saying why it is none. */
export function findKind(value: Json, root: Field): Kind | undefined {
  if (!isJsonObject(value)) return void root.error('a manifest must be a mapping with apiVersion and kind');
  const { apiVersion = null, kind: name = null } = value;
  if (!name) return void root.at('kind').error("Object 'Kind' is missing");

  const kind = KINDS.find((each) => each.kind === name);
  if (!kind) {
    const names = KINDS.map((each) => each.kind);
    const word = typeof name === 'string' ? name : '';
    const hint = MISPLACED.get(word) ?? didYouMean(word, names) ?? `the supported kinds are ${names.join(', ')}`;
    return void root.at('kind').error(`unsupported resource type ${quote(name)}`, { hint });
  }
  if (apiVersion === kind.apiVersion) return kind;
  const message = apiVersion
    ? `unsupported version ${quote(apiVersion)} of ${kind.kind}`
    : "Object 'apiVersion' is missing";
  return void root.at('apiVersion').error(message, { hint: `use ${kind.apiVersion}` });
}

/** Decodes strictly, applies the defaults and validates. The result is sound only if `root` has no errors. */
export function decodeResource(value: Json, kind: Kind, root: Field, form: Form): Resource {
  const decode = struct({ apiVersion: string, kind: string, metadata, ...kind.fields });
  const resource = decode(value, root) as unknown as Resource;
  const { name } = resource.metadata;
  validateMetadata(resource.metadata, kind.namespaced ?? false, root.at('metadata'));
  if (form === 'static' && kind.plugin && name && !name.endsWith(STATIC_SUFFIX)) {
    const hint = 'add the suffix; "usher import" does so for names and references';
    root.at('metadata', 'name').error(`${quote(name)} must have a name ending with "${STATIC_SUFFIX}"`, { hint });
  }
  kind.validate(resource, root, form);
  return { ...resource, metadata: essentialMetadata(resource.metadata) };
}

/** Decodes one document on its own, without the rules that relate it to others. */
export function decodeDocument(
  document: Document,
  form: Form,
): { resource: Resource | undefined; problems: Problem[] } {
  const root = new Field();
  const kind = findKind(document.value, root);
  const resource = kind && decodeResource(document.value, kind, root, form);
  const problems = root.findings.map((finding) => toProblem(document, finding));
  return { resource: root.hasErrors() ? undefined : resource, problems };
}

/** The older versions of policies and bindings have v1's fields. Those of webhooks have other defaults. */
export function asStableVersion(object: JsonObject): JsonObject {
  const isOlder = /^admissionregistration\.k8s\.io\/v1(?:alpha|beta)1$/.test(String(object.apiVersion));
  const isPolicy = typeof object.kind === 'string' && object.kind.includes('AdmissionPolicy');
  return isOlder && isPolicy ? { ...object, apiVersion: ADMISSION_API_VERSION } : object;
}

/**
 * Defaults and validates a policy or binding as a cluster stores it: no suffix rule, and parameters are allowed.
 * Unknown fields, `status` and the server's metadata are dropped. With errors, `resource` is the best reading there
 * is, and may lack required parts.
 */
export function decodeApiObject(value: Json): { resource: Resource | undefined; errors: string[] } {
  const root = new Field();
  const object = isJsonObject(value) ? asStableVersion(value) : value;
  const kind = findKind(object, root);
  const resource = kind && decodeResource(object, kind, root, 'api');
  const errors = root.findings.filter(({ severity, unknown }) => severity === 'error' && !unknown);
  return { resource, errors: errors.map(({ path, message }) => `${formatPath(path)}: ${message}`) };
}
