import { expect, test } from 'vitest';
import { findBreaches, type Observation } from './test-support/swap-checker.ts';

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
const kinds = (...args: Parameters<typeof findBreaches>) => findBreaches(...args).map((each) => each.split(':')[0]);

test('an old answer is a step back only when it was asked for after a new one had come', () => {
  expect(kinds([answer(0, 2, 2), answer(1, 9, 1)])).toEqual([]);
  expect(kinds([answer(0, 2, 2), answer(3, 9, 1)])).toEqual(['step back']);
});

test('an evaluator is excused only while it is cut off', () => {
  const run = [answer(0, 2, 2), answer(3, 4, 1, { evaluator: 'b' })];
  expect(kinds(run, { b: [{ from: 0, to: 2.5 }] })).toEqual([]);
  expect(kinds(run, { b: [{ from: 2.5, to: Infinity }] })).toEqual(['step back']);
});

test('wrong allows and mixed versions are found, cut off or not', () => {
  expect(kinds([answer(0, 1, 1, { probe: 'hook-forbidden' })], { a: [] })).toEqual(['wrong allow']);
  expect(kinds([answer(0, 1, 1, { hookEdition: 2 })], { a: [] })).toEqual(['mixed versions']);
  expect(kinds([answer(0, 1, 1), answer(0, 1, 2, { version: 'v1' })])).toEqual(['mixed versions']);
});
