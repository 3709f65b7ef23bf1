import { types } from '@usher/cel';
import { expect, test } from 'vitest';
import { compileExpression } from './expressions.ts';

test('a text is compiled once, unless its scope gives it another meaning', () => {
  const compile = (source, scope) => compileExpression('validation', source, scope).program;
  const first = compile('variables.n > 1', { variables: { n: types.int } });
  expect(first).toBeDefined();
  expect(compile('variables.n > 1', { variables: { n: types.int, other: types.bool } })).toBe(first);
  for (const variables of [{ n: types.string }, {}, undefined])
    expect(compile('variables.n > 1', { variables })).toBeUndefined();
  expect([true, false].map((params) => compile('params == null', { params }) !== undefined)).toEqual([true, false]);
});
