// After a mutation, most of an object is as it was, and need not be decoded again.
import { fieldOf, type Json, type JsonObject } from '@usher/json';
import type { Type } from './schema/types.ts';

/** The bulk of a workload. No default of anything around one of these reads or writes inside it. */
const SELF_CONTAINED = new Set([
  'core.v1.Affinity',
  'core.v1.EnvVar',
  'core.v1.Lifecycle',
  'core.v1.PodSecurityContext',
  'core.v1.Probe',
  'core.v1.SecurityContext',
  'core.v1.Toleration',
  'core.v1.VolumeMount',
  'meta.v1.ManagedFieldsEntry',
]);

function isSelfContained(type: Type): boolean {
  return type.form === 'list' ? isSelfContained(type.items) : type.form === 'struct' && SELF_CONTAINED.has(type.name);
}

export class Untouched {
  /** What stood, before the mutation, where the walk now is. */
  old: Json | undefined;

  constructor(before: JsonObject) {
    this.old = before;
  }

  /** An item's is looked for only at its own index. One that is not found is merely decoded. */
  counterpart(step: string | number, value: Json): Json | undefined {
    if (typeof step === 'string') return fieldOf(this.old, step);
    const item = Array.isArray(this.old) ? this.old[step] : undefined;
    const name = fieldOf(value, 'name');
    return item === value || (name && name === fieldOf(item, 'name')) ? item : undefined;
  }

  /** Whether the field can stand in the draft as it was given. */
  spares(key: string, value: Json, type: Type): boolean {
    return typeof value === 'object' && isSelfContained(type) && value === fieldOf(this.old, key);
  }
}
