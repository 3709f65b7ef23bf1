// An object as a policy sees it at each stage.
import type { UserInfo } from '@usher/api';
import type { JsonObject } from '@usher/json';
import { decodeCustom, schemaOfVersion } from './custom-resource.ts';
import { decodeStruct, type Walk } from './decode.ts';
import { child, select } from './draft.ts';
import { applyBuiltInPlugins } from './plugins.ts';
import { builtInType } from './schema/built-in.ts';
import type { Struct } from './schema/types.ts';
import { prepareForCreate, prepareForUpdate } from './storage.ts';
import { Untouched } from './untouched.ts';

export interface Write {
  /** The stored object, on an update. */
  old?: JsonObject | undefined;
  /** The entry for the object's version in its CustomResourceDefinition. */
  version?: JsonObject | undefined;
  /** The kind as a cluster describes it, in the place of what Usher knows. */
  served?: Struct | undefined;
  userInfo?: UserInfo | undefined;
  /** Prunes the fields that the schema does not know. It is told of each, and of each value of the wrong type. */
  onFault?: Walk['onFault'];
}

const SERVER_METADATA = ['uid', 'creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds', 'selfLink'];

function structOf({ apiVersion, kind }: JsonObject, { served }: Write): Struct | undefined {
  return served ?? builtInType(String(apiVersion), String(kind));
}

function decode(object: JsonObject, write: Write): JsonObject {
  const struct = structOf(object, write);
  const walk = { path: [], onFault: write.onFault };
  return struct ? decodeStruct(object, struct, walk) : decodeCustom(object, schemaOfVersion(write.version), walk);
}

/** A copy of the object as the server decodes it, but with its unknown fields. `version` is as in a `Write`. */
export function withDefaults(object: JsonObject, version?: JsonObject): JsonObject {
  return decode(object, { version });
}

/** The same, but what a mutation of `before` has not touched may be the very part that was given, not decoded. */
export function withNewDefaults(object: JsonObject, before: JsonObject, version?: JsonObject): JsonObject {
  const struct = structOf(object, {});
  if (!struct || struct !== structOf(before, {})) return withDefaults(object, version);
  return decodeStruct(object, struct, { path: [], onFault: undefined, untouched: new Untouched(before) });
}

export function atMutatingStage(object: JsonObject, write: Write = {}): JsonObject {
  const draft = decode(object, write);
  const metadata = child(draft, 'metadata');
  if (!write.old) for (const key of SERVER_METADATA) if (key in metadata) delete metadata[key];
  applyBuiltInPlugins(draft, !write.old);
  return draft;
}

function prepared(draft: JsonObject, write: Write): JsonObject {
  const { old, version, userInfo } = write;
  const struct = structOf(draft, write);
  if (old) prepareForUpdate(draft, old, { struct, version });
  else prepareForCreate(draft, { struct, version }, userInfo);
  return draft;
}

/** A mutated object is decoded again, and the built-in plugins run once more: an injected container is defaulted. */
export function atValidatingStage(mutated: JsonObject, write: Write = {}): JsonObject {
  const draft = decode(mutated, write);
  applyBuiltInPlugins(draft, !write.old);
  return prepared(draft, write);
}

/** Both stages with no mutation between them, for the cost of one. */
export function unmutatedAtValidatingStage(object: JsonObject, write: Write = {}): JsonObject {
  return prepared(atMutatingStage(object, write), write);
}

/** An object with a uid came from a cluster. Any other is taken as if it had been created with no policy in force. */
export function asStored(
  object: JsonObject,
  version?: JsonObject,
  more: Omit<Write, 'old' | 'version'> = {},
): JsonObject {
  const write = { ...more, version };
  if (select(object, 'metadata')[0]?.uid) return decode(object, write);
  const created = atValidatingStage(object, write);
  // A status in the file describes the stored object; only a real create would discard it.
  return decode(object.status ? { ...created, status: object.status } : created, write);
}
