import type { ObjectMeta } from '@usher/api';
import {
  anything,
  boolean,
  ignored,
  inlineStruct,
  integer,
  list,
  string,
  stringMap,
  strings,
  struct,
  text,
  time,
} from './decoders.ts';
import type { Field } from './field.ts';
import { dnsLabel, dnsSubdomain, labelValue, qualifiedName } from './names.ts';

interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

interface ManagedFieldsEntry {
  manager: string;
  operation: string;
  fieldsType?: string;
  subresource: string;
}

export interface WrittenMetadata extends ObjectMeta {
  generateName?: string;
  generation?: number | bigint;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
  managedFields?: ManagedFieldsEntry[];
}

const MAX_ANNOTATION_BYTES = 256 * 1024;

export const metadata = inlineStruct({
  name: string,
  generateName: text,
  namespace: text,
  labels: stringMap,
  annotations: stringMap,
  selfLink: ignored(text),
  uid: ignored(text),
  resourceVersion: ignored(text),
  generation: integer(64),
  creationTimestamp: ignored(time),
  deletionTimestamp: ignored(time),
  deletionGracePeriodSeconds: ignored(integer(64)),
  ownerReferences: list(
    struct({
      apiVersion: string,
      kind: string,
      name: string,
      uid: string,
      controller: boolean,
      blockOwnerDeletion: boolean,
    }),
  ),
  finalizers: strings,
  managedFields: list(
    struct({
      manager: string,
      operation: string,
      apiVersion: text,
      time,
      fieldsType: text,
      fieldsV1: anything,
      subresource: string,
    }),
  ),
});

export function validateLabels(labels: Record<string, string> = {}, field: Field): void {
  for (const [key, value] of Object.entries(labels)) {
    field.at(key).check(key, qualifiedName, { within: 'key' });
    field.at(key).check(value, labelValue);
  }
}

function validateAnnotations(annotations: Record<string, string> = {}, field: Field): void {
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations)) {
    field.at(key).check(key, (name) => qualifiedName(name.toLowerCase()), { within: 'key' });
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  }
  if (bytes > MAX_ANNOTATION_BYTES) field.error(`Too long: may not be more than ${MAX_ANNOTATION_BYTES} bytes`);
}

function validateOwners(owners: OwnerReference[] = [], field: Field): void {
  owners.forEach((owner, index) => {
    const refuse = (key: 'apiVersion' | 'kind' | 'name' | 'uid', detail: string): void =>
      field.at(index, key).invalid(owner[key], detail, { label: `metadata.ownerReferences.${key}` });
    if (!/^(?:[^/]*\/)?[^/]+$/.test(owner.apiVersion)) refuse('apiVersion', 'version must not be empty');
    for (const key of ['kind', 'name', 'uid'] as const) if (!owner[key]) refuse(key, 'must not be empty');
    if (owner.apiVersion === 'v1' && owner.kind === 'Event')
      refuse('kind', 'an Event is disallowed from being an owner');
  });
  if (owners.filter(({ controller }) => controller).length > 1) {
    field.error('Invalid value: only one reference can have controller set to true');
  }
}

function validateFinalizers(finalizers: string[] = [], field: Field): void {
  finalizers.forEach((finalizer, index) => field.at(index).check(finalizer, qualifiedName));
  if (finalizers.includes('orphan') && finalizers.includes('foregroundDeletion')) {
    field.invalid(finalizers, 'finalizer orphan and foregroundDeletion cannot be both set');
  }
}

function validateManagedFields(entry: ManagedFieldsEntry, field: Field): void {
  field.at('operation').requiredOneOf(entry.operation, ['Apply', 'Update']);
  if (entry.fieldsType) field.at('fieldsType').oneOf(entry.fieldsType, ['FieldsV1']);
  if (Buffer.byteLength(entry.manager) > 128) field.at('manager').error('Too long: may not be more than 128 bytes');
  if (/(?! )[\p{C}\p{Z}]/u.test(entry.manager)) field.at('manager').invalid(entry.manager, 'must be printable');
  if (Buffer.byteLength(entry.subresource) > 256)
    field.at('subresource').error('Too long: may not be more than 256 bytes');
}

export function validateMetadata(written: WrittenMetadata, namespaced: boolean | 'optional', field: Field): void {
  const { name, generateName, namespace, generation = 0 } = written;
  if (name) field.at('name').check(name, dnsSubdomain);
  else field.at('name').required();
  if (generateName) field.at('generateName').check(generateName, (prefix) => dnsSubdomain(prefix.replace(/.-$/, 'a')));

  if (namespaced && namespace) field.at('namespace').check(namespace, dnsLabel);
  else if (namespaced === true)
    field.at('namespace').required(undefined, 'name the one namespace that this policy guards');
  else if (namespace)
    field.at('namespace').forbidden('not allowed on this type', 'this kind is cluster-wide; remove the field');

  if (generation < 0) field.at('generation').invalid(generation, 'must be greater than or equal to 0');
  validateLabels(written.labels, field.at('labels'));
  validateAnnotations(written.annotations, field.at('annotations'));
  validateOwners(written.ownerReferences, field.at('ownerReferences'));
  validateFinalizers(written.finalizers, field.at('finalizers'));
  written.managedFields?.forEach((entry, index) => validateManagedFields(entry, field.at('managedFields', index)));
}

/** Without what only a server sets or reads. */
export function essentialMetadata({ name, namespace, labels, annotations }: ObjectMeta): ObjectMeta {
  return { name, ...(namespace && { namespace }), ...(labels && { labels }), ...(annotations && { annotations }) };
}
