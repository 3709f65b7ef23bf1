import { describe, expect, test } from 'vitest';
import { formatValue, toJson } from './index.ts';
import { costOf, issuesOf, programOf, show } from './test-support/evaluate.ts';
import { createRandom } from './test-support/random.ts';

const CANCELLED = 'error: operation cancelled: actual cost limit exceeded';
const range = (length) => Array.from({ length }, (_, index) => index);

describe('cost', () => {
  // upstream.integration.ts holds the whole model against a real kube-apiserver.
  test.each([
    ['true', 0],
    ['object.a.b', 3],
    ['has(object.a.b)', 2],
    ['object.?x.?y.orValue(1)', 1],
    ["'a' in ['a', 'b']", 0],
    ['[object]', 11],
    ['[1, 2, 3].all(x, x > 0)', 16],
    ['[1, 2, 3].map(x, x)', 40],
    ["quantity('123456789012')", 2],
  ])('%s costs %i', (source, cost) => expect(costOf(source, { a: { b: 1 } })).toBe(cost));

  test('an expression may cost a million and no more', () => {
    expect(show('object.all(x, true)', range(333_332))).toBe('true');
    expect(show('object.all(x, true)', range(333_333))).toBe(CANCELLED);
  });

  test('a cubic comprehension stops at the limit, which no operator absorbs', () => {
    const cubic = 'object.all(a, object.all(b, object.all(c, a + b + c >= 0))) || true';
    expect(show(cubic, range(2000))).toBe(CANCELLED);
    expect(costOf(cubic, range(2000))).toBeLessThan(1_000_100);
  });

  test('an evaluation stops when the shared budget runs out', () => {
    const meter = { remaining: 100 };
    expect(formatValue(programOf('object.all(x, true)').evaluate({ object: range(1000) }, meter))).toBe(CANCELLED);
    expect(meter.remaining).toBeLessThan(0);
    expect(meter.remaining).toBeGreaterThan(-10);
  });
});

describe('work that upstream prices at nearly nothing', () => {
  const doubled = (start, step) => `[${start}]${`.map(x, ${step})`.repeat(60)}`;
  const object = {
    text: 'a'.repeat(100_000),
    items: range(100_000),
    keys: Object.fromEntries(range(20_000).map((i) => [`k${i}`, i])),
  };

  test.each([
    ['doubling a string', doubled("dyn('ab')", 'x + x')],
    ['doubling a list', doubled('[1]', 'x + x')],
    ['comparing a value that holds itself twice', `${doubled('dyn(1)', 'dyn([x, x])')}.all(x, x == x)`],
    ['printing one', `'%s'.format(${doubled('dyn(1)', 'dyn([x, x])')})`],
    ['flattening one', `${doubled('dyn(1)', 'dyn([x, x])')}.flatten(100)`],
    ['replacing every character with a long text', "object.text.replace('', object.text)"],
    ['joining by a long separator', "object.text.split('').join(object.text)"],
    ['a huge range', 'lists.range(9223372036854775807)'],
    ['a huge precision', "'%.999999999f'.format([1.0])"],
    ['a pattern from the object that expands', "'a'.matches(object.text.substring(0, 3000).replace('a', 'a{1000}'))"],
    [
      'comparing long versions in a loop',
      "[semver('1.0.0-' + object.text)].all(v, object.items.all(x, v.compareTo(v) == 0))",
    ],
    ['adding quantities far apart', "quantity('1e2000000000').add(1)"],
    ['searching a dyn list in a loop', 'object.items.all(x, x in object.items)'],
    ['sizing a map in a loop', 'object.items.all(x, size(object.keys) > 0)'],
    ['loops that cost nothing', 'object.items.exists_one(x, object.items.exists_one(y, false))'],
    ['a search that reads on after each match', "object.text.findAll('a*b|a')"],
  ])('%s meets the limit', (_, source) => expect(show(source, object)).toBe(CANCELLED));

  test('huge quantities compare without being written out', () => {
    expect(show("quantity('1e2000000000').isGreaterThan(quantity('1e-2000000000'))")).toBe('true');
  });

  test('toJson refuses a value that would be huge', () => {
    const value = programOf(doubled('dyn(1)', 'dyn([x, x])')).evaluate({});
    expect(toJson(value).message).toBe('value is too large to convert to JSON');
  });
});

describe('size and depth', () => {
  test('an expression may have 100,000 code points', () => {
    expect(show(`size('${'😀'.repeat(99_992)}')`)).toBe('99992');
    expect(issuesOf(`size('${'a'.repeat(99_993)}')`)).toEqual([
      '1:1: expression code point size exceeds limit: size: 100001, limit 100000',
    ]);
  });

  test.each([
    ['(', ')'],
    ['[', ']'],
    ['dyn(', ')'],
    ['[1].all(x, ', ')'],
    ['false ? false : ', ''],
  ])('%s nests deeply, but not past the limit', (open, close) => {
    const nested = (depth) => `${open.repeat(depth)}object == null${close.repeat(depth)}`;
    expect(show(nested(248))).toContain('true');
    expect(programOf(nested(248)).trace({ object: null }).steps.length).toBeGreaterThan(1);
    expect(issuesOf(nested(5000))).toEqual([expect.stringContaining('expression recursion limit exceeded: 250')]);
  });

  test('chains of operators and fields are limited too', () => {
    expect(show(`1${' + 1'.repeat(249)}`)).toBe('250');
    for (const link of [' + 1', '.a', '[0]', '.size()']) {
      expect(issuesOf(`object${link.repeat(10_000)}`)).toEqual([
        expect.stringContaining('max recursion depth exceeded'),
      ]);
    }
  });

  test('long flat expressions run', () => {
    expect(
      show(
        range(5000)
          .map((i) => `object == ${i}`)
          .join(' || '),
        4999,
      ),
    ).toBe('true');
    expect(show(`[${'object,'.repeat(10_000)}].size()`, 1)).toBe('10000');
  });

  test('a type that doubles at every step is refused', () => {
    expect(issuesOf(`[1]${'.map(x, {x: x})'.repeat(60)}`)).toEqual(['1:1: expression is too complex to type-check']);
  });
});

test.each([
  ['patterns from the object', "lists.range(40).all(i, !'abc'.matches('^cold' + string(i)))"],
  ['patterns for re2js', "lists.range(40).all(i, !'abc'.matches('(?i)cold' + string(i)))"],
  ['the rows of an automaton', "!object.matches('a[ab]{8}c')"],
  ['an automaton that outgrows its cache', "!object.matches('a[ab]{14}c')"],
  [
    'time zones',
    "['Cairo', 'Lagos', 'Accra', 'Dakar', 'Tunis', 'Lome'].all(z, timestamp(0).getHours('Africa/' + z) < 24)",
  ],
])('the charge is the same whether or not %s are cached', (_, source) => {
  const random = createRandom(3);
  const text = () => Array.from({ length: 5000 }, () => random.pick(['a', 'b'])).join('');
  const [first, other] = [text(), text()];
  const cold = costOf(source, first);
  costOf(source, other);
  expect([costOf(source, first), costOf(source, first)]).toEqual([cold, cold]);
});
