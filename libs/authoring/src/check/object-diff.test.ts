import { expect, it } from 'vitest';
import { objectDiff } from './object-diff.ts';

it('shows changed lines with three around each', () => {
  const before = Object.fromEntries([...'abcdefghijklm'].map((key) => [key, 0]));
  const { b: _, ...rest } = before;
  expect(objectDiff(before, { ...rest, l: 2n ** 60n, z: 1 })).toEqual([
    ' a: 0',
    '-b: 0',
    ' c: 0',
    ' d: 0',
    ' e: 0',
    '@@',
    ' i: 0',
    ' j: 0',
    ' k: 0',
    '-l: 0',
    '+l: 1152921504606846976',
    ' m: 0',
    '+z: 1',
  ]);
});
