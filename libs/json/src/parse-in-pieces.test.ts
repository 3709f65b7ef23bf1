import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { parseJsonInPieces } from './parse-in-pieces.ts';
import { MAX_JSON_DEPTH, parseJson } from './parse.ts';
import { stringifyJson } from './stringify.ts';
import type { Json } from './values.ts';

function inPieces(text: string, pieceLength: number) {
  const parsing = parseJsonInPieces(text, pieceLength);
  for (;;) {
    const step = parsing.next();
    if (step.done) return step.value;
  }
}

/** As text, so that the order of keys counts too. */
function outcome(parse: () => Json) {
  try {
    return stringifyJson(parse());
  } catch (error) {
    return String(error);
  }
}

function expectSame(text: string, pieceLength: number) {
  expect(outcome(() => inPieces(text, pieceLength))).toBe(outcome(() => parseJson(text)));
}

const KEYS = ['""', '"a"', '"a" ', '"__proto__"', '"1"', '"\\\\"', '"\\",]"'];
const SCALARS = [...KEYS, '0', ' -1.5e3\n', 'null', '9007199254740993'];
const { text } = fc.letrec<{ text: string }>((tie) => ({
  text: fc.oneof(
    { depthSize: 'medium', maxDepth: 4 },
    fc.constantFrom(...SCALARS),
    fc.array(tie('text'), { maxLength: 4 }).map((items) => ` [${items.join()}]`),
    fc
      .array(fc.tuple(fc.constantFrom(...KEYS), tie('text')), { maxLength: 4 })
      .map((members) => `{${members.map((member) => member.join(':')).join()}}\t`),
  ),
}));
const pieceLength = fc.integer({ min: 1, max: 40 });

test('gives what parseJson gives, wherever it cuts', () => {
  fc.assert(fc.property(text, pieceLength, expectSame), { seed: 1, numRuns: 1000 });
});

test('refuses what parseJson refuses, in the same words', () => {
  const damage = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...',[]{}":1\\\u00a0', '[1,2]', ',,'));
  fc.assert(
    fc.property(text, pieceLength, damage, (whole, length, [at, removed, added]) => {
      const index = at % (whole.length + 1);
      expectSame(whole.slice(0, index) + added + whole.slice(index + removed), length);
    }),
    { seed: 1, numRuns: 3000 },
  );
  expectSame('[1,2,1e999]', 1);
  for (const depth of [MAX_JSON_DEPTH, MAX_JSON_DEPTH + 1])
    expectSame(`${'[1,'.repeat(depth)}1${']'.repeat(depth)}`, 7);
});

test('never parses much more than a piece at once', () => {
  const rows = Array.from({ length: 500 }, (_, index) => ({ name: `n${index}`, ports: [1, 2] }));
  const whole = JSON.stringify({ request: { uid: '', object: { rows }, oldObject: { rows } } });
  using parse = vi.spyOn(JSON, 'parse');
  expect(JSON.stringify(inPieces(whole, 1000))).toBe(whole);
  expect(Math.max(...parse.mock.calls.map(([piece]) => piece.length))).toBeLessThan(1100);
});
