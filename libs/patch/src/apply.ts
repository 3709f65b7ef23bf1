import { isJsonObject, jsonEqual, MAX_JSON_DEPTH, parseJson, setOwn, stringifyJson } from '@usher/json';
import type { Json, JsonObject } from '@usher/json';
import { childOf, Draft, isContainer, positionOf, setChild, type Slot } from './draft.ts';
import { PatchError, PatchOverLimit, PatchTestFailed } from './errors.ts';

/** kube-apiserver's limit on what the `copy` steps of one patch may add. Each can double the document. */
const MAX_COPIED_BYTES = 3 * 1024 * 1024;

/** kube-apiserver's limit for a PATCH request. A step can move every item of a list, so their number needs a bound. */
export const MAX_PATCH_STEPS = 10_000;

/** A step as it arrives: any member may be missing or of the wrong type. */
export interface UncheckedStep {
  readonly op?: Json;
  readonly path?: Json;
  readonly from?: Json;
  readonly value?: Json;
}

export interface ApplyOptions {
  /** Set for a policy's `JSONPatch{}` values. There, and only there, upstream's `test` for null never passes. */
  readonly fromCel?: boolean;
}

interface Run {
  readonly draft: Draft;
  readonly fromCel: boolean;
  copiedBytes: number;
  /** Whether a `move` has put a value deeper than it was. */
  deepened: boolean;
}

/**
 * Applies a JSON Patch as kube-apiserver does, which departs from RFC 6902: negative indexes count from the end,
 * `replace` may add a key, and a missing key or value reads as null. The result shares with `document` and with
 * `steps` whatever it leaves unchanged. Throws a PatchError.
 */
export function applyPatch(document: JsonObject, steps: readonly UncheckedStep[], options?: ApplyOptions): JsonObject {
  if (steps.length > MAX_PATCH_STEPS) {
    throw new PatchOverLimit(`the patch has ${steps.length} operations, over the limit of ${MAX_PATCH_STEPS}`);
  }
  const run: Run = { draft: new Draft(document), fromCel: options?.fromCel ?? false, copiedBytes: 0, deepened: false };
  for (const step of steps) {
    const op = typeof step.op === 'string' ? step.op : 'unknown';
    (OPERATIONS.get(op) ?? fail(`Unexpected kind: ${op}`))(run, step);
  }
  const { root } = run.draft;
  if (run.deepened) checkDepth(root, 0);
  return isJsonObject(root) ? root : fail('the patched document is not an object');
}

/** Reads the text of a patch. As upstream, it checks the steps only when they are applied. Throws a PatchError. */
export function decodePatch(text: string): UncheckedStep[] {
  let steps: Json;
  try {
    steps = parseJson(text) ?? [];
  } catch {
    // The parser's message quotes the text, which may hold a Secret's values.
    fail('the patch is not valid JSON');
  }
  if (!Array.isArray(steps)) fail('the patch is not a list');
  return steps.map((step) => (step === null ? {} : isJsonObject(step) ? step : fail('an operation is not an object')));
}

const OPERATIONS = new Map(Object.entries({ add, remove, replace, move, copy, test }));

function add({ draft }: Run, step: UncheckedStep): void {
  const path = pointerOf(step, 'path', 'add');
  const slot = draft.open(path) ?? missing(`add operation does not apply: doc is missing path: "${path}"`);
  checkDepth(step.value, slot.depth);
  insert(slot, step.value ?? null, `error in add for path: '${path}'`);
}

function remove({ draft }: Run, step: UncheckedStep): void {
  const path = pointerOf(step, 'path', 'remove');
  const slot = draft.open(path) ?? missing(`remove operation does not apply: doc is missing path: "${path}"`);
  take(slot, `error in remove for path: '${path}'`);
}

function replace({ draft }: Run, step: UncheckedStep): void {
  const path = pointerOf(step, 'path', 'replace');
  if (path === '') {
    checkDepth(step.value, 0);
    draft.root = isContainer(step.value) ? step.value : fail('replace operation value must be object or array');
    return;
  }
  const { parent, key, depth } =
    draft.open(path) ?? missing(`replace operation does not apply: doc is missing path: ${path}`);
  if (Array.isArray(parent) && childOf(parent, key) === undefined) {
    missing(`replace operation does not apply: doc is missing key: ${path}`);
  }
  checkDepth(step.value, depth);
  setChild(parent, key, step.value ?? null);
}

function move(run: Run, step: UncheckedStep): void {
  const from = pointerOf(step, 'from', 'move');
  const source = run.draft.open(from) ?? missing(`move operation does not apply: doc is missing from path: ${from}`);
  const value = take(source, `error in move for path: '${source.key}'`);
  const path = pointerOf(step, 'path', 'move');
  const slot =
    run.draft.open(path) ?? missing(`move operation does not apply: doc is missing destination path: ${path}`);
  insert(slot, value, `error in move for path: '${path}'`);
  run.deepened ||= slot.depth > source.depth;
}

function copy(run: Run, step: UncheckedStep): void {
  const from = pointerOf(step, 'from', 'copy');
  const source = run.draft.open(from) ?? missing(`copy operation does not apply: doc is missing from path: ${from}`);
  const value = read(source, `error in copy for from: '${from}'`);
  const path = pointerOf(step, 'path', 'copy');
  const slot =
    run.draft.open(path) ?? missing(`copy operation does not apply: doc is missing destination path: ${path}`);
  checkDepth(value, slot.depth);

  const text = stringifyJson(value);
  run.copiedBytes += Buffer.byteLength(text);
  if (run.copiedBytes > MAX_COPIED_BYTES) {
    fail(
      `Unable to complete the copy, the accumulated size increase of copy is ${run.copiedBytes}, exceeding the limit ${MAX_COPIED_BYTES}`,
    );
  }
  insert(slot, parseJson(text), 'error while adding value during copy');
}

function test({ draft, fromCel }: Run, step: UncheckedStep): void {
  const path = pointerOf(step, 'path', 'test');
  let found: Json = draft.root;
  if (path !== '') {
    const slot = draft.open(path) ?? missing(`test operation does not apply: is missing path: ${path}`);
    found = read(slot, `error in test for path: '${path}'`);
  }
  if ((fromCel && step.value === null) || !jsonEqual(found, step.value ?? null)) {
    throw new PatchTestFailed(`testing value ${path} failed: test failed`);
  }
}

function pointerOf(step: UncheckedStep, member: 'path' | 'from', op: string): string {
  const pointer = step[member];
  if (typeof pointer === 'string') return pointer;
  const prefix = `${op} operation failed to decode ${member}`;
  if (member === 'from') missing(`${prefix}: operation, missing from field`);
  return missing(['add', 'remove', 'copy'].includes(op) ? prefix : `${prefix}: operation missing path field`);
}

function read({ parent, key }: Slot, context: string): Json {
  return (Array.isArray(parent) ? parent[position(key, parent.length, context)] : childOf(parent, key)) ?? null;
}

function take(slot: Slot, context: string): Json {
  const { parent, key } = slot;
  const value = read(slot, context);
  if (Array.isArray(parent)) parent.splice(position(key, parent.length, context), 1);
  else if (Object.hasOwn(parent, key)) delete parent[key];
  else missing(`${context}: Unable to remove nonexistent key: ${key}`);
  return value;
}

function insert({ parent, key }: Slot, value: Json, context: string): void {
  if (!Array.isArray(parent)) return setOwn(parent, key, value);
  const index = key === '-' ? parent.length : positionOf(key, parent.length + 1);
  if (typeof index === 'number') parent.splice(index, 0, value);
  else if (index.startsWith('strconv')) fail(`${context}: value was not a proper array index: '${key}': ${index}`);
  else fail(`${context}: ${index}`);
}

function position(key: string, length: number, context: string): number {
  const index = positionOf(key, length);
  return typeof index === 'number' ? index : fail(`${context}: ${index}`);
}

/** Everything downstream recurses over the result, so it may nest no deeper than a parsed value. */
function checkDepth(value: Json | undefined, depth: number): void {
  if (!isContainer(value)) return;
  if (depth >= MAX_JSON_DEPTH)
    throw new PatchOverLimit(`the patched document nests deeper than ${MAX_JSON_DEPTH} levels`);
  for (const child of Object.values(value)) checkDepth(child, depth + 1);
}

function missing(message: string): never {
  return fail(`${message}: missing value`);
}

function fail(message: string): never {
  throw new PatchError(message);
}
