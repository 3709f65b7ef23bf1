import type { Configuration, PluginName } from '../configuration.ts';
import type { Resource } from '../resources.ts';
import type { Decoder } from '../validation/decoders.ts';
import type { Field } from '../validation/field.ts';

export const ADMISSION_API_VERSION = 'admissionregistration.k8s.io/v1';

/** The keys of `Configuration` that hold lists of resources. */
export type Collection = {
  [Key in keyof Configuration]-?: Configuration[Key] extends Resource[] ? Key : never;
}[keyof Configuration];

/** Static manifests have rules of their own, on top of the API's. */
export type Form = 'static' | 'api';

export interface Kind<T extends Resource = Resource> {
  apiVersion: T['apiVersion'];
  kind: T['kind'];
  collection: Collection;
  /** The plugin whose directory may hold it. Other kinds load only from `--manifests`. */
  plugin?: PluginName;
  namespaced?: boolean;
  /** The fields beside apiVersion, kind and metadata. */
  fields: Record<string, Decoder>;
  /** The object is decoded and defaulted, but its enumerations and required parts are not checked yet. */
  validate(object: T, root: Field, form: Form): void;
}
