import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canonicalJson, getOwn, jsonEqual, MAX_JSON_DEPTH, parseJson, setOwn, stringifyJson } from './index.ts';

const seconds = Number(process.env.FUZZ_SECONDS);
const runs = seconds
  ? { seed: 7, numRuns: Infinity, interruptAfterTimeLimit: seconds * 500 }
  : { seed: 7, numRuns: 500 };
const timeout = seconds ? seconds * 1000 + 60_000 : undefined;

const int64 = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n));
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('__proto__', 'constructor', '"', '\\', '{', '1e400'),
);
const { value: json } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      int64,
      fc.integer().map((n) => n + 0.5),
      text,
      fc.constantFrom(null, true, false, 1.5e300),
    ),
    fc.array(tie('value')),
    fc.array(fc.tuple(text, tie('value'))).map(Object.fromEntries),
  ),
}));

describe('parseJson', () => {
  test.each([
    ['9007199254740991', 9007199254740991],
    ['9007199254740992', 9007199254740992n],
    ['9007199254740993', 9007199254740993n],
    ['9223372036854775807', 9223372036854775807n],
    ['-9223372036854775808', -9223372036854775808n],
    ['9223372036854775808', 2 ** 63],
    ['1e18', 1e18],
    ['"9007199254740993"', '9007199254740993'],
  ])('reads %s as Kubernetes does', (source, value) => {
    expect(parseJson(source)).toBe(value);
    expect(parseJson(`{"a": [${source}]}`)).toEqual({ a: [value] });
  });

  test('keeps __proto__ as an own key beside a large integer', () => {
    const source = '{"__proto__":{"polluted":9007199254740993}}';
    expect(Object.getPrototypeOf(parseJson(source))).toBe(Object.prototype);
    expect(stringifyJson(parseJson(source))).toBe(source);
  });

  test('refuses what is too deep or too large', () => {
    const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
    expect(stringifyJson(parseJson(nested(MAX_JSON_DEPTH)))).toBe(nested(MAX_JSON_DEPTH));
    expect(() => parseJson(nested(MAX_JSON_DEPTH + 1))).toThrow('nested more than 1000 levels');
    expect(() => parseJson(`[9007199254740993,${nested(200_000)}]`)).toThrow('nested more than');
    expect(() => parseJson('[1e400]')).toThrow('too large');
  });

  test('fuzz: gives back what was written', { timeout }, () => {
    const roundTrip = (value, indent) => jsonEqual(parseJson(stringifyJson(value, indent)), value);
    fc.assert(fc.property(json, fc.constantFrom(0, 2), roundTrip), runs);
  });

  test('fuzz: damaged text is refused or read as the native parser reads it', { timeout }, () => {
    const rounded = (value) => JSON.stringify(value, (_, each) => (typeof each === 'bigint' ? Number(each) : each));
    const damage = fc.string({ unit: fc.constantFrom(...'{}[]",:\\-+.eE019 tn'), maxLength: 3 });
    const agrees = (value, at, cut, insert) => {
      const whole = stringifyJson([2n ** 60n, value]);
      const source = whole.slice(0, at % whole.length) + insert + whole.slice((at % whole.length) + cut);
      let parsed;
      try {
        parsed = parseJson(source);
      } catch (error) {
        if (!error.message.includes('too large')) expect(() => JSON.parse(source)).toThrow(error.message);
        return;
      }
      expect(rounded(parsed)).toBe(JSON.stringify(JSON.parse(source)));
    };
    fc.assert(fc.property(json, fc.nat(), fc.nat(3), damage, agrees), runs);
  });
});

test('stringifyJson lays out a value with a bigint as the native writer would', () => {
  const value = (big) => ({ a: [big, {}, [], undefined], b: undefined, c: { d: null } });
  for (const indent of [0, 2]) expect(stringifyJson(value(7n), indent)).toBe(JSON.stringify(value(7), null, indent));
});

test('canonicalJson ignores the order of keys, but not of items', () => {
  expect(canonicalJson({ b: [2, 1], a: { d: 1n, c: '' } })).toBe('{"a":{"c":"","d":1},"b":[2,1]}');
});

test('inherited names are not keys', () => {
  const object = {};
  expect(getOwn(object, 'constructor')).toBeUndefined();
  setOwn(object, '__proto__', {});
  expect(Object.keys(object)).toEqual(['__proto__']);
  expect(jsonEqual(object, { other: {} })).toBe(false);
});
