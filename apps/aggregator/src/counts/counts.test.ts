import { expect, test } from 'vitest';
import { Sums } from './sums.ts';
import { Traffic } from './traffic.ts';

test('a sum survives a departure, a return and a restarted row, and counts each once', () => {
  const sums = new Sums();
  const report = (member, denied) => (sums.record(member, new Map([['p', { denied }]])), sums.get('p').denied);
  expect([report('a', 2), report('b', 3), report('a', 4)]).toEqual([2, 5, 7]);
  sums.keep(new Set(['b']));
  expect(report('a', 5)).toBe(8);
  expect(report('b', 1)).toBe(9);
  expect(report('b', 'many')).toBe(9);
});

test('a plot has rates and latencies, a gap where nobody reports, and no spike for what a member did before', () => {
  const traffic = new Traffic();
  const figures = (allowed, slow) => ({
    allowed,
    seconds: allowed / 100,
    0.01: allowed - slow,
    0.1: allowed,
    '+Inf': allowed,
  });
  const step = (at, counted) => {
    if (counted) traffic.record('a', counted, at);
    traffic.addPoint(at);
    return traffic.points.at(-1);
  };
  expect(step(0, figures(1000, 0))).toMatchObject({ allowed: null });
  expect(step(4000, figures(1100, 2))).toEqual({ time: 4, allowed: 25, denied: 0, refused: 0, meanMs: 10, p99Ms: 55 });
  expect(step(8000, figures(1100, 2))).toMatchObject({ allowed: 0, meanMs: null });
  expect(step(12_000)).toMatchObject({ allowed: null });
  for (let at = 16_000; at < 4_000_000; at += 4000) step(at);
  expect(traffic.points).toHaveLength(450);
});
