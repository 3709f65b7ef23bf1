import { parseJson, stringifyJson } from '@usher/json';
import { describe, expect, test } from 'vitest';
import { applyPatch, decodePatch, MAX_PATCH_STEPS, PatchOverLimit, PatchTestFailed } from './index.ts';
import { frozen } from './test-support/arbitraries.ts';

const original = frozen({ list: ['a', 'b'], map: { x: { y: 1 } }, nothing: null });

describe("kube-apiserver's departures from RFC 6902", () => {
  test.each([
    ['-1 adds at the end', { op: 'add', path: '/list/-1', value: 'c' }, { list: ['a', 'b', 'c'] }],
    ['-1 removes the last item', { op: 'remove', path: '/list/-1' }, { list: ['a'] }],
    ['an index may have leading zeros', { op: 'replace', path: '/list/01', value: 'c' }, { list: ['a', 'c'] }],
    ['replace adds a missing key', { op: 'replace', path: '/new', value: 1 }, { new: 1 }],
    ['a missing value is null', { op: 'add', path: '/new' }, { new: null }],
    ['copying a missing key gives null', { op: 'copy', from: '/nope', path: '/new' }, { new: null }],
    ['text before the first slash is ignored', { op: 'add', path: 'map/new', value: 1 }, { new: 1 }],
    ['a missing key tests as null', { op: 'test', path: '/nope', value: null }, {}],
  ])('%s', (_name, step, changed) => {
    expect(applyPatch(original, [step])).toEqual({ ...original, ...changed });
  });

  test("a policy's test for null fails", () => {
    const steps = [{ op: 'test', path: '/nothing', value: null }];
    expect(() => applyPatch(original, steps, { fromCel: true })).toThrow(PatchTestFailed);
  });
});

test.each([
  [
    { op: 'remove', path: '/nope' },
    "error in remove for path: '/nope': Unable to remove nonexistent key: nope: missing value",
  ],
  [
    { op: 'add', path: '/nothing/x', value: 1 },
    'add operation does not apply: doc is missing path: "/nothing/x": missing value',
  ],
  [{ op: 'add', path: '', value: {} }, 'add operation does not apply: doc is missing path: "": missing value'],
  [
    { op: 'add', path: '/list/3' },
    "error in add for path: '/list/3': Unable to access invalid index: 3: invalid index referenced",
  ],
  [{ op: 'replace', path: '/list/2' }, 'replace operation does not apply: doc is missing key: /list/2: missing value'],
  [{ op: 'remove', path: '/list/-' }, `error in remove for path: '/list/-': strconv.Atoi: parsing "-": invalid syntax`],
  [
    { op: 'move', from: '/map', path: '/map/x/z' },
    'move operation does not apply: doc is missing destination path: /map/x/z',
  ],
  [{ op: 'move', path: '/x' }, 'move operation failed to decode from: operation, missing from field: missing value'],
  [{ op: 'test', path: '/map/x/y', value: '1' }, 'testing value /map/x/y failed: test failed'],
  [{ op: 'add', path: '/constructor/prototype/x' }, 'doc is missing path'],
  [{ op: 'replace', path: '', value: [] }, 'the patched document is not an object'],
  [{ op: 'merge' }, 'Unexpected kind: merge'],
])('%j fails', (step, message) => {
  expect(() => applyPatch(original, [step])).toThrow(message);
});

test('a copy is independent of its source, even one that the patch has changed', () => {
  const patched = applyPatch(original, [
    { op: 'add', path: '/map/x/z', value: 2 },
    { op: 'copy', from: '/map', path: '/twin' },
    { op: 'remove', path: '/twin/x/y' },
  ]);
  expect(patched).toMatchObject({ map: { x: { y: 1, z: 2 } } });
  expect(patched.twin).toEqual({ x: { z: 2 } });
  expect(patched.list).toBe(original.list);
});

test('int64s keep their digits', () => {
  const steps = decodePatch(`[{"op":"add","path":"/min","value":-9223372036854775808},
    {"op":"test","path":"/odd","value":9007199254740993},{"op":"copy","from":"/max","path":"/twin"}]`);
  expect(stringifyJson(applyPatch(parseJson('{"max":9223372036854775807,"odd":9007199254740993}'), steps))).toBe(
    '{"max":9223372036854775807,"odd":9007199254740993,"min":-9223372036854775808,"twin":9223372036854775807}',
  );
  expect(() => applyPatch({ odd: 9007199254740992n }, [steps[1]])).toThrow(PatchTestFailed);
});

test.each(['{"op":"add"}', '[1]', '[{"value":"hunter2"', ''])('%j is not a patch', (text) => {
  expect(() => decodePatch(text)).toThrow(/^(the patch is not (a list|valid JSON)|an operation is not an object)$/);
});

describe('limits', () => {
  test('copies cannot double the document without end', () => {
    const steps = Array(64).fill({ op: 'copy', from: '/list', path: '/list/-' });
    expect(() => applyPatch(original, steps)).toThrow('exceeding the limit 3145728');
  });

  test('the number of steps', () => {
    const steps = Array(MAX_PATCH_STEPS).fill({ op: 'add', path: '/list/-', value: 1 });
    expect(applyPatch(original, steps).list).toHaveLength(MAX_PATCH_STEPS + 2);
    expect(() => applyPatch(original, [...steps, steps[0]])).toThrow(PatchOverLimit);
  });

  test.each(['add', 'copy', 'move'])('%s cannot nest deeper than a parsed value may', (op) => {
    const deep = parseJson(`${'['.repeat(600)}${']'.repeat(600)}`);
    const step = { op, from: '/b', path: `/a${'/0'.repeat(599)}/-`, value: deep };
    expect(() => applyPatch({ a: deep, b: deep }, [step])).toThrow(PatchOverLimit);
  });
});
