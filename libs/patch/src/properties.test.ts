import { canonicalJson, stringifyJson } from '@usher/json';
import fc from 'fast-check';
import secondOpinion from 'fast-json-patch';
import { expect, test } from 'vitest';
import { applyPatch, decodePatch, diff, PatchError } from './index.ts';
import { anyStep, awkward, frozen, perform, plain, RUNS, TIMEOUT } from './test-support/arbitraries.ts';

const holds = (name, ...parts) => test(name, () => fc.assert(fc.property(...parts), RUNS), TIMEOUT);
const expectSame = (actual, expected) => expect(canonicalJson(actual)).toBe(canonicalJson(expected));
const overTheWire = (steps) => decodePatch(stringifyJson(steps));

holds('a patch does what its edits do, and changes neither input', awkward.object, awkward.edits, (original, edits) => {
  const { intended, steps } = perform(original, edits);
  expectSame(applyPatch(frozen(original), frozen(steps)), intended);
});

holds('the diff of any two objects leads from one to the other', awkward.object, awkward.object, (before, after) => {
  expectSame(applyPatch(before, overTheWire(diff(frozen(before), frozen(after)))), after);
});

holds(
  'the one patch for a chain of mutators gives exactly the intended object',
  awkward.object,
  fc.array(awkward.edits, { maxLength: 4 }),
  (original, mutators) => {
    let [intended, current] = [original, frozen(original)];
    for (const edits of mutators) {
      const done = perform(intended, edits);
      [intended, current] = [done.intended, frozen(applyPatch(current, overTheWire(done.steps)))];
    }
    expectSame(applyPatch(original, overTheWire(diff(original, current))), intended);
    expect(diff(current, intended)).toEqual([]);
  },
);

holds('a strict RFC 6902 library reads a diff the same way', plain.object, plain.edits, (original, edits) => {
  const { intended } = perform(original, edits);
  const steps = structuredClone(diff(original, intended));
  expectSame(secondOpinion.applyPatch(original, steps, true, false).newDocument, intended);
});

holds("another library's diff applies here", plain.object, plain.object, (before, after) => {
  expectSame(applyPatch(before, secondOpinion.compare(before, after)), after);
});

holds('one addition or removal is one step', awkward.object, awkward.edits, (original, edits) => {
  const { intended, steps } = perform(original, edits.slice(0, 1));
  const [step] = steps;
  const overwrites = step?.op === 'add' && isPresent(original, step);
  if (step && step.op !== 'replace' && !overwrites) expect(diff(original, intended)).toHaveLength(1);
});

function isPresent(object, { path }) {
  const keys = path.split('/').slice(1).map(secondOpinion.unescapePathComponent);
  const parent = keys.slice(0, -1).reduce((value, key) => value[key], object);
  return !Array.isArray(parent) && Object.hasOwn(parent, keys.at(-1));
}

holds(
  'several removals from one list are that many steps, even among repeated items',
  fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c', { name: 'a' }, []), fc.boolean()), { maxLength: 40, size: 'max' }),
  (marked) => {
    const before = { list: marked.map(([item]) => item) };
    const after = structuredClone({ list: marked.filter(([, kept]) => kept).map(([item]) => item) });
    const steps = diff(before, after);
    expect(steps.map(({ op }) => op)).toEqual(Array(before.list.length - after.list.length).fill('remove'));
    expectSame(applyPatch(before, steps), after);
  },
);

holds(
  'any steps give an object or a PatchError',
  awkward.object,
  fc.array(anyStep, { maxLength: 3 }),
  (original, steps) => {
    let result;
    try {
      result = applyPatch(frozen(original), frozen(steps));
    } catch (error) {
      return void expect(error).toBeInstanceOf(PatchError);
    }
    expectSame(applyPatch(original, overTheWire(diff(original, result))), result);
    expect(Object.keys(Object.prototype)).toEqual([]);
  },
);
