// A mutator's `location`, such as `spec.containers[name: *].image`.
import { getOwn, isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';

/** A field of a mapping, or the items of a list whose `key` has a value. Null stands for `*`. */
export type Step = { field: string } | { key: string; value: string | number | null };

/** The object cannot be mutated or expanded as asked. */
export class MutationError extends Error {}

const NAME = String.raw`[A-Za-z_-][\w-]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const SEGMENT = new RegExp(String.raw`\s*(${NAME})\s*(?:\[\s*(${NAME})\s*:\s*(${NAME}|\d+|\*)\s*\]\s*)?`, 'sy');

const unquote = (name: string): string => (/^["']/.test(name) ? name.slice(1, -1).replace(/\\(.)/gs, '$1') : name);

/** The steps, or the offset at which the text goes wrong. */
export function parseLocation(text: string): Step[] | number {
  const steps: Step[] = [];
  for (let offset = 0; ; offset++) {
    SEGMENT.lastIndex = offset;
    const [, field, key, value = ''] = SEGMENT.exec(text) ?? [];
    if (field === undefined) return offset;
    steps.push({ field: unquote(field) });
    if (key)
      steps.push({
        key: unquote(key),
        value: value === '*' ? null : /^\d/.test(value) ? Number(value) : unquote(value),
      });
    offset = SEGMENT.lastIndex;
    if (offset === text.length) return steps;
    if (text[offset] !== '.') return offset;
  }
}

export interface Change {
  readonly steps: readonly Step[];
  /** By step, from the path tests: whether what it leads to must exist, or must not. */
  readonly mustExist: readonly (boolean | undefined)[];
  /** Gives the new value at the location, or undefined to leave it. */
  edit(held: Json | undefined): Json | undefined;
}

/** The new value of what a step leads to, or undefined if nothing is set below it. `blank` stands in for a missing one. */
function descend(held: Json | undefined, blank: Json, depth: number, change: Change): Json | undefined {
  if (change.mustExist[depth] === (held === undefined)) return undefined;
  if (depth === change.steps.length - 1) return change.edit(held);
  return changeAt(held === undefined ? blank : held, depth + 1, change);
}

function changeField(current: Json, field: string, depth: number, change: Change): Json | undefined {
  if (!isJsonObject(current)) throw new MutationError(`the location needs a mapping with the field ${field}`);
  const next = change.steps[depth + 1];
  const value = descend(getOwn(current, field), next && 'key' in next ? [] : {}, depth, change);
  if (value === undefined) return undefined;
  const copy = { ...current };
  setOwn(copy, field, value);
  return copy;
}

function changeAt(current: Json, depth: number, change: Change): Json | undefined {
  const step = change.steps[depth] as Step;
  if ('field' in step) return changeField(current, step.field, depth, change);
  const { key, value } = step;
  if (!Array.isArray(current)) throw new MutationError(`the location needs a list whose items have the key ${key}`);
  const isMeant = (item: Json): boolean => value === null || (isJsonObject(item) && getOwn(item, key) === value);
  if (value !== null && !current.some(isMeant)) {
    const added = descend(undefined, { [key]: value }, depth, change);
    return added === undefined ? undefined : [...current, added];
  }
  const changed = current.map((item) => (isMeant(item) ? descend(item, item, depth, change) : undefined));
  return changed.some((item) => item !== undefined) ? current.map((item, index) => changed[index] ?? item) : undefined;
}

/** Missing parents and keyed items are made. The object itself is not changed. */
export function applyChange(object: JsonObject, change: Change): JsonObject {
  return (changeAt(object, 0, change) as JsonObject | undefined) ?? object;
}
