import { expect } from 'vitest';
import { until, type Usher } from '@usher/testing';
import { startLoad, untilEdition } from './fleet.ts';
import { findBreaches } from './swap-checker.ts';

export const workerPids = (usher: Usher) =>
  usher.logs().flatMap(({ msg, pid }) => (msg === 'a worker listens' ? [pid as number] : []));

/** Swaps ten times under a load of six connections, which the workers share, and checks every answer. */
export async function expectCleanSwaps(usher: Usher, write: (edition: number) => void) {
  await using load = startLoad({ a: usher, b: usher, c: usher }, ['good', 'forbidden', 'hook-forbidden']);
  for (let edition = 2; edition <= 11; edition++) {
    write(edition);
    await untilEdition(edition, [usher]);
  }
  await until(() => load.observations.some(({ hookEdition }) => hookEdition === 11));
  const observations = await load.stop();
  expect(observations.filter(({ status }) => status !== 200)).toEqual([]);
  expect(findBreaches(observations)).toEqual([]);
  expect(await usher.metric('usher_requests_total', { route: '/admit' })).toBeGreaterThanOrEqual(observations.length);

  const deniers = usher.logs().flatMap(({ msg, id }) => (msg === 'denied' ? [id] : []));
  expect(new Set(deniers).size).toBe(workerPids(usher).length);
}
