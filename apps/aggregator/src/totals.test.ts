import { sumOfSamples } from '@usher/testing';
import { AggregatorRegistry, Counter, Gauge, Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { createTotals, type Totals } from './totals.ts';

function metricsWith(count: number) {
  const registers = [new Registry()];
  new Counter({ name: 'reviews_total', help: 'Reviews.', registers }).inc(count);
  new Gauge({ name: 'in_flight', help: 'Reviews now.', registers }).set(1);
  return registers[0]!.getMetricsAsJSON();
}

async function sums(totals: Totals) {
  const scrape = await AggregatorRegistry.aggregate(totals.parts()).metrics();
  return [sumOfSamples(scrape, 'reviews_total'), sumOfSamples(scrape, 'in_flight')];
}

test('counts outlast any number of restarts in bounded memory, and gauges do not', async () => {
  const totals = createTotals();
  for (let run = 1; run <= 200; run++) {
    totals.record(`run ${run}`, await metricsWith(2));
    await totals.keep(new Set([`run ${run}`]));
    expect(await sums(totals)).toEqual([2 * run, 1]);
  }
  expect(totals.parts().length).toBeLessThan(40);
});

test('a member that expired and returns is not counted twice', async () => {
  const totals = createTotals();
  totals.record('a', await metricsWith(5));
  await totals.keep(new Set());
  totals.record('a', await metricsWith(7));
  expect(await sums(totals)).toEqual([7, 1]);
});

test('a malformed report leaves the last good one in place', async () => {
  const totals = createTotals();
  totals.record('a', await metricsWith(5));
  expect(() => totals.record('a', [{ name: 'x y' }] as never)).toThrow('malformed');
  expect(await sums(totals)).toEqual([5, 1]);
});
