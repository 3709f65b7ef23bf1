// Objects that are no policies, but that policies see: Namespaces, CRDs, parameters.
import type { KubeObject } from '@usher/api';
import { isJsonObject } from '@usher/json';
import type { Document } from './documents/document.ts';
import { string, stringMap } from './validation/decoders.ts';
import type { Field } from './validation/field.ts';

const REQUIRED = [['apiVersion'], ['kind'], ['metadata', 'name']];

export const isNamespace = ({ apiVersion, kind }: KubeObject): boolean => apiVersion === 'v1' && kind === 'Namespace';

export const isDefinition = ({ apiVersion, kind }: KubeObject): boolean =>
  apiVersion === 'apiextensions.k8s.io/v1' && kind === 'CustomResourceDefinition';

/** Checks only what looking an object up relies on. */
export function validateKnownObject(document: Document, root: Field): void {
  if (!isJsonObject(document.value)) return root.error('an object must be a mapping with apiVersion and kind');
  for (const path of REQUIRED) if (!string(document.child(path).value, root.at(...path))) root.at(...path).required();
  string(document.child(['metadata', 'namespace']).value, root.at('metadata', 'namespace'));
  for (const key of ['labels', 'annotations']) {
    stringMap(document.child(['metadata', key]).value, root.at('metadata', key));
  }
}
