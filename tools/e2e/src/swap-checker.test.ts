import { expect, test } from 'vitest';
import { emptyHistory, findBreaches, type History, type Observation } from './test-support/swap-checker.ts';

const answer = (sentAt: number, answeredAt: number, edition: number, more: Partial<Observation> = {}): Observation => ({
  evaluator: 'a',
  probe: 'good',
  sentAt,
  answeredAt,
  status: 200,
  allowed: true,
  version: `v${edition}`,
  celEdition: edition,
  ...more,
});

const ALWAYS = [{ from: 0, to: Infinity }];
const LIMITS = { prompt: 10, giveUp: 20, hookTimeout: 40 };

const kinds = (run: Observation[], history: Partial<History> = {}) =>
  findBreaches(run, { a: { ...emptyHistory(), ...history } }, LIMITS).map((each) => each.split(':')[0]);

test('an old answer is a step back only when it was asked for after a new one had come', () => {
  expect(kinds([answer(0, 2, 2), answer(1, 9, 1)])).toEqual([]);
  expect(kinds([answer(0, 2, 2), answer(3, 9, 1)])).toEqual(['step back']);
});

test('a step back is excused only while the evaluator calls itself stale', () => {
  const run = [answer(0, 2, 2, { evaluator: 'b' }), answer(3, 4, 1)];
  expect(kinds(run, { stale: ALWAYS })).toEqual([]);
  expect(kinds(run, { stale: [{ from: 0, to: 2.5 }], cutOff: ALWAYS, down: ALWAYS })).toEqual(['step back']);
});

test("a wrong verdict is excused only when the hook's own service was out of reach", () => {
  const [allow, denial] = [
    answer(0, 1, 1, { probe: 'wasm-forbidden' }),
    answer(0, 1, 1, { probe: 'hook-good', allowed: false }),
  ];
  expect(kinds([allow, denial], { stale: ALWAYS })).toEqual(['wrong allow', 'wrong denial']);
  expect(kinds([allow, denial], { sandbox: ALWAYS })).toEqual(['wrong denial']);
  expect(kinds([allow, denial], { dispatcher: ALWAYS })).toEqual(['wrong allow']);
  expect(kinds([{ ...denial, hookEdition: 1 }], { dispatcher: ALWAYS })).toEqual(['wrong denial']);
  expect(kinds([answer(0, 1, 1, { probe: 'forbidden' })], { dispatcher: ALWAYS, down: ALWAYS })).toEqual([
    'wrong allow',
  ]);
});

test('a cut is no excuse for a 503, and a stale evaluator has none for waiting', () => {
  const refused = [answer(0, 1, 1, { status: 503 })];
  expect(kinds(refused, { cutOff: ALWAYS, stale: ALWAYS })).toEqual(['no verdict']);
  expect(kinds(refused, { behind: ALWAYS })).toEqual([]);
  expect(kinds([answer(0, 25, 1)])).toEqual(['slow answer']);
  expect(kinds([answer(0, 25, 1)], { cutOff: ALWAYS })).toEqual([]);
  expect(kinds([answer(0, 25, 1)], { cutOff: ALWAYS, stale: ALWAYS })).toEqual(['slow answer']);
  expect(kinds([answer(0, 35, 1)], { cutOff: ALWAYS, dispatcher: ALWAYS })).toEqual(['slow answer']);
});

test('mixed versions are never excused', () => {
  expect(kinds([answer(0, 1, 1, { hookEdition: 2 })], { stale: ALWAYS })).toEqual(['mixed versions']);
  expect(kinds([answer(0, 1, 1), answer(0, 1, 2, { version: 'v1' })])).toEqual(['mixed versions']);
});

test('a busy machine excuses a hook that is slow or times out, and never one that fails at once', () => {
  const [quick, timedOut] = [1, 41].map((ms) => answer(0, ms, 1, { probe: 'hook-forbidden' }));
  expect(kinds([timedOut!])).toEqual(['wrong allow']);
  expect(kinds([timedOut!], { lagging: ALWAYS })).toEqual([]);
  expect(kinds([quick!, answer(0, 25, 1)], { lagging: ALWAYS })).toEqual(['wrong allow', 'slow answer']);
});
