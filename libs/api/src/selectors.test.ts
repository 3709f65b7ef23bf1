import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatFieldSelector, parseFieldSelector, parseLabelSelector } from './selector-text.ts';
import { compileSelector, formatSelector, selectsEverything } from './selectors.ts';
import type { SelectorRequirement } from './types.ts';

const one = (key: string, operator: string, ...values: string[]) =>
  ({ key, operator, ...(values.length && { values }) }) as SelectorRequirement;

test.each([
  [one('a', 'In', 'x', ''), [true, false, true, false, false]],
  [one('a', 'NotIn', 'x', ''), [false, true, false, true, true]],
  [one('a', 'Exists'), [true, true, true, false, false]],
  [one('a', 'DoesNotExist'), [false, false, false, true, true]],
  [one('constructor', 'Exists'), [false, false, false, false, false]],
])('%o', (requirement, expected) => {
  const matches = compileSelector({ matchExpressions: [requirement] });
  expect([{ a: 'x' }, { a: 'y' }, { a: '' }, {}, undefined].map((labels) => matches(labels as never))).toEqual(
    expected,
  );
});

test('every part of a selector must hold, and an empty one matches everything', () => {
  const matches = compileSelector({ matchLabels: { a: 'x' }, matchExpressions: [one('b', 'Exists')] });
  expect([matches({ a: 'x', b: '' }), matches({ a: 'x' }), matches({ b: '' })]).toEqual([true, false, false]);
  expect([compileSelector({})(undefined), compileSelector(undefined)({ a: 'x' })]).toEqual([true, true]);
  expect([selectsEverything({ matchLabels: {} }), selectsEverything({ matchLabels: { a: '' } })]).toEqual([
    true,
    false,
  ]);
  expect(() => compileSelector({ matchExpressions: [one('a', 'Gt', '1')] })).toThrow('"Gt" is not a valid');
});

test('label selector text becomes requirements, without comparisons', () => {
  expect(parseLabelSelector('e notin (y, x),a=1, b == 2,c!=,!x.io/d,f,g>1')).toEqual([
    one('a', 'In', '1'),
    one('b', 'In', '2'),
    one('c', 'NotIn', ''),
    one('e', 'NotIn', 'x', 'y'),
    one('f', 'Exists'),
    one('x.io/d', 'DoesNotExist'),
  ]);
});

test.each(['a=1,', 'a in x', 'a in (x', '!a=1', 'a=b=c', 'a b', '-a', 'A/b', 'a>x', `a=${'x'.repeat(64)}`])(
  'the label selector %j is invalid',
  (text) => expect(parseLabelSelector(text)).toBeUndefined(),
);

test('field selector text becomes requirements', () => {
  expect(parseFieldSelector('b!=x\\,y,,a==1,c=')).toEqual([
    one('a', 'In', '1'),
    one('b', 'NotIn', 'x,y'),
    one('c', 'In', ''),
  ]);
  expect(['a', 'a=b=c', 'a=\\x', 'a=\\'].map(parseFieldSelector)).toEqual([undefined, undefined, undefined, undefined]);
});

test('a formatted selector selects the same labels', () => {
  const [key, value] = [fc.constantFrom('a', 'b', 'x.io/c', 'in'), fc.constantFrom('', 'x', 'y.z', 'notin')];
  const requirement = fc.oneof(
    fc.record({
      key,
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.array(value, { minLength: 1, maxLength: 3 }),
    }),
    fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  );
  const same = fc.property(
    fc.array(requirement, { maxLength: 3 }),
    fc.dictionary(key, value),
    (matchExpressions, labels) => {
      const parsed = parseLabelSelector(formatSelector({ matchExpressions }));
      expect(parsed).toHaveLength(matchExpressions.length);
      expect(compileSelector({ matchExpressions: parsed })(labels)).toBe(compileSelector({ matchExpressions })(labels));
    },
  );
  fc.assert(same, { seed: 1, numRuns: 500 });
});

test("a field's value stays one value", () => {
  const text = fc.string({ unit: fc.constantFrom('a', ',', '=', '\\', '!', ' ') });
  const survives = fc.property(text, fc.constantFrom('In', 'NotIn'), (value, operator) => {
    const requirements = [one('metadata.name', operator, value)];
    expect(parseFieldSelector(formatFieldSelector(requirements))).toEqual(requirements);
  });
  fc.assert(survives, { seed: 1, numRuns: 500 });
  expect(formatFieldSelector([one('a', 'In', 'x', 'y'), one('b', 'Exists'), one('c,d', 'In', 'x')])).toBe('');
});
