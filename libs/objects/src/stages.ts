// An object as a policy sees it at each stage. `version` is the entry of a custom resource's definition.
import type { JsonObject } from '@usher/json';
import { child, select } from './draft.ts';
import { withDefaults } from './kinds.ts';
import { applyBuiltInPlugins } from './plugins.ts';
import { prepareForCreate, prepareForUpdate } from './storage.ts';

export interface Write {
  /** The stored object, on an update. */
  old?: JsonObject | undefined;
  version?: JsonObject | undefined;
}

export function atMutatingStage(object: JsonObject, { old, version }: Write = {}): JsonObject {
  const draft = withDefaults(object, version);
  const metadata = child(draft, 'metadata');
  if (!old) for (const key of ['uid', 'creationTimestamp', 'deletionTimestamp']) delete metadata[key];
  applyBuiltInPlugins(draft);
  return draft;
}

/** A mutated object is decoded again, and the built-in plugins run once more: an injected container is defaulted. */
export function atValidatingStage(mutated: JsonObject, { old, version }: Write = {}): JsonObject {
  const draft = withDefaults(mutated, version);
  applyBuiltInPlugins(draft);
  if (old) prepareForUpdate(draft, old, version);
  else prepareForCreate(draft, version);
  return draft;
}

/** An object with a uid came from a cluster. Any other is taken as if it had been created with no policy in force. */
export function asStored(object: JsonObject, version?: JsonObject): JsonObject {
  if (select(object, 'metadata')[0]?.uid) return withDefaults(object, version);
  const stored = withDefaults(atValidatingStage(object, { version }), version);
  // A status in the file describes the stored object; only a real create would discard it.
  return object.status ? { ...stored, status: object.status } : stored;
}
