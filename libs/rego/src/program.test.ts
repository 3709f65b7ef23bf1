import { Suspension } from '@usher/cel';
import { describe, expect, test } from 'vitest';
import { compileRego, ObjectView } from './index.ts';

function evaluate(rules, query = {}, version = 'v1') {
  const { program, errors } = compileRego([`package p\n${rules}`], { version });
  if (errors) throw errors[0];
  return program.evaluate(['p', 'r'], { now: () => 1_700_000_000_000, ...query });
}

const holds = (body, input = {}) => evaluate(`f(_) := false\nr if { ${body} }`, { input }) === true;

describe('expressions', () => {
  test.each([
    ['not input.x', true],
    ['not input.x == 1', true],
    ['not input.x != 1', false],
    ['not f(input.x)', false],
    ['not count(input.x) == 1', false],
    ['x := false', true],
    ['x > 1; x = [1, 2][_]', true],
    ['[x, 1] = [2, y]; x + y == 3', true],
    ['{"a": x, "b": 1} = {"b": y, "a": 2}; x + y == 3', true],
    ['every x in [] { false }', true],
    ['every x in input.x { true }', false],
    ['every x in 1 { true }', false],
    ['1 / 0', false],
    ['{1, 1.0} == {1}; 1 < "a"; "\uffff" < "😀"', true],
    ['0.1 + 0.2 == 0.3; 9007199254740992 + 1 == 9007199254740993', true],
    ['input.x == 1 with input.x as 1; not input.x', true],
    ['count([1]) == 7 with count as 7; count([1]) == 1', true],
  ])('%s is %s', (body, expected) => expect(holds(body)).toBe(expected));

  test('future.keywords.not covers the operands', () => {
    expect(evaluate('import future.keywords.not\nf(_) := false\nr if not f(input.x)')).toBe(true);
  });

  test('values print as in OPA', () => {
    expect(
      evaluate(
        'r := sprintf("%v %v %v %v %v %s %v", [1 / 3, [1 / 3, 1.0], 1.0, 1000000.5, {"b": {2, "a"}, "a": set()}, 1])',
      ),
    ).toBe(
      '0.3333333333333333 [0.33333333333333333334, 1.0] 1 1.0000005e+06 {"a": set(), "b": {2, "a"}} %!s(int=1) %!v(MISSING)',
    );
  });

  test("JavaScript's inherited keys are ordinary keys", () => {
    const rules =
      'r := [[x | x := input[_].length], [x | x := input[_].constructor], [x | x := {1}.members], {"__proto__": input.own.__proto__}]';
    const input = JSON.parse(
      '{"list": [], "text": "a", "plain": {}, "own": {"__proto__": 1, "constructor": 2, "length": 3}}',
    );
    expect(JSON.stringify(evaluate(rules, { input }))).toBe('[[3],[2],[],{"__proto__":1}]');
  });
});

describe('rules', () => {
  test.each([
    ['r[x] { x := [2, 1, 2][_] }', [1, 2]],
    ['r[k] = v { v := ["a"][k] }', { 0: 'a' }],
    ['r = 1 { false } else = false { true } else = 3 { true }', false],
    [
      'f(x) = x + input.n + 0 + 0\nr = [a, b] { a := [f(1), f(2), f(1)] with input.n as 1; b := f(1) with input.n as 5 }',
      [[2, 3, 2], 6],
    ],
    [
      'q[{"k": k, "v": v}] { v := input[k][_] }\nq[{"k": "a", "v": 0}] { true }\nq[{"k": k, "v": 9}] { k := "b" }\n' +
        'r = [a, b, c, d] { a := [v | q[{"k": "a", "v": v}]] with input as {"a": [1], "b": [2]}; ' +
        'b := [v | q[{"k": "b", "v": v}]] with input as {"a": [1], "b": [2]}; ' +
        'c := [v | q[{"k": "a", "v": v}]]; d := [k | q[{"k": k, "v": 9}]] }',
      [[0, 1], [2, 9], [0], ['b']],
    ],
    [
      'f(x) = [[n | n := input.n], [n | n := x]]\nr = [a, b] { a := [f(1), f(2)] with input.n as 3; b := f(1) with input.n as 4 }',
      [
        [
          [[3], [1]],
          [[3], [2]],
        ],
        [[4], [1]],
      ],
    ],
    ['default r = 1\nr = 2 { false }', 1],
    ['f("a", _)\nr { f("a", 1); not f("b", 1) }', true],
    ['r { in := 1; contains("ab", "a"); if := in }', true],
    ['import future.keywords\nr contains x if some x in {1}', [1]],
    ['q = input.x\nr = [a, b] { a := q with input.x as 1; b := q with input.x as 2 }', [1, 2]],
  ])('v0: %s', (rules, expected) => expect(evaluate(rules, {}, 'v0')).toEqual(expected));

  test.each([
    ['r := [1, 2][_]', 'complete rules must not produce multiple outputs'],
    ['f(_) := 1\nf(_) := 2\nr := f(0)', 'functions must not produce multiple outputs for same inputs'],
    ['r := {"k": x | some x in [1, 2]}', 'object keys must be unique'],
  ])('%s conflicts', (rules, reason) => expect(() => evaluate(rules)).toThrow(`eval_conflict_error: ${reason}`));
});

test.each([
  ['r if { ▸x > 1 }', 'var x is unsafe'],
  ['r if { ▸not input.a[_] }', 'var _ is unsafe'],
  ['r := ▸x', 'var x is unsafe'],
  ['r if { x := 1; ▸x := 2 }', 'var x assigned above'],
  ['r := ▸http.send({})', 'undefined function http.send'],
  ['r := ▸lower(1)', 'argument 1 must be string, not number'],
  ['r := ▸lower("a", "b", "c")', 'arity mismatch'],
  ['r := ▸re_match("a", "a")', 'deprecated'],
  ['▸r := q\nq := r', 'data.p.r -> data.p.q -> data.p.r'],
  ['r := 1\n▸r contains 1', 'conflicting rules data.p.r'],
  ['r ▸{ true }', '`if` keyword is required'],
  ['r := ▸"a', 'non-terminated string'],
])('%s is refused at its place', (marked, reason) => {
  const text = `package p\n${marked}`;
  const { errors } = compileRego(['package other', text.replace('▸', '')], { version: 'v1' });
  expect(errors).toMatchObject([
    { reason: expect.stringContaining(reason), at: { source: 1, offset: text.indexOf('▸') } },
  ]);
});

test('a v1 keyword in v0 is explained', () => {
  expect(() => evaluate('r { 1 in [1] }', {}, 'v0')).toThrow('needs "import future.keywords.in"');
});

describe('limits', () => {
  const doubling = (first, next) =>
    `x0 := ${first}\n${Array.from({ length: 60 }, (_, n) => `x${n + 1} := ${next.replaceAll('X', `x${n}`)}`).join('\n')}`;

  test.each([
    ['loops', 'n := numbers.range(1, 500)\nr if { n[_]; n[_]; n[_]; n[_] == 0 }'],
    ['a range', 'r := numbers.range(1, 10000000000)'],
    ['a network', 'r := net.cidr_expand("::/0")'],
    ['a growing string', `${doubling('"ab"', 'concat("", [X, X])')}\nr := x60`],
    ['printing shared parts', `${doubling('1', '[X, X]')}\nr := sprintf("%v", [x60])`],
    ['comparing shared parts', `${doubling('1', '[X, X]')}\nr := x60 < x60`],
    [
      'calls',
      `f0(_) := 1\n${Array.from({ length: 60 }, (_, n) => `f${n + 1}(x) := f${n}(x) - f${n}([x])`).join('\n')}\nr := f60(1)`,
    ],
  ])('work is bounded in %s', (_, rules) =>
    expect(() => evaluate(rules, { workLimit: 500_000 })).toThrow('exceeded its work limit'),
  );

  test('a regular expression does not backtrack', () => {
    expect(
      evaluate('r := regex.match("^(a+)+$", input)', { input: `${'a'.repeat(10_000)}b`, workLimit: 500_000 }),
    ).toBe(false);
  });

  test('deep nesting is refused', () => {
    expect(() => evaluate(`r := ${'['.repeat(10_000)}`)).toThrow('nested more than 100 levels');
    expect(() => evaluate(`r := 1${' + 1'.repeat(10_000)}`)).toThrow('nested more than 100 levels');
  });
});

test("a constant in a set's pattern spares the rule its other keys", () => {
  class View extends ObjectView {
    keys = () => expect.unreachable();
    get = (key) => [key];
  }
  const rules = 'q contains {"k": k, "v": v} if v := input[k][_]\nr := [v | q[{"k": "a", "v": v}]]';
  expect(evaluate(rules, { input: new View() })).toEqual(['a']);
});

test('a view is asked only for what is read, and may wait', () => {
  const asked = [];
  class View extends ObjectView {
    keys = () => ['a', 'slow'];
    get(key) {
      asked.push(key);
      if (key === 'slow') throw new Suspension(Promise.resolve());
      return { n: 1 };
    }
  }
  const data = { inventory: new View() };
  expect(evaluate('r := data.inventory.a.n', { data })).toBe(1);
  expect(asked).toEqual(['a']);
  expect(() => evaluate('r if not object.get(data.inventory, "slow", false)', { data })).toThrow(Suspension);
});
