import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '@usher/testing';
import { count, figure, inTurn, median, range } from '../numbers.ts';
import type { Section } from '../section.ts';
import { judgedLoad, manifestsOf, serveOnNats, untilLive, type Served } from '../servers.ts';
import { editionOfRules, TWELVE_RULES } from '../workloads.ts';

const EDITS = 10;
const WAYS = [
  { name: 'By rename', write: replaceFile },
  { name: 'In place', write: writeFileSync },
];

/** The time that each evaluator has held requests back so far. */
const heldMs = (evaluators: readonly Served[]): Promise<number[]> =>
  inTurn(evaluators, async ({ usher }) => 1000 * ((await usher.metric('usher_swap_hold_duration_seconds_sum')) ?? NaN));

export const swap: Section = {
  name: 'swap',
  title: 'An edit on five evaluators',
  method:
    'From the write of the twelve rules until five evaluators on NATS have all answered from the new version. A file ' +
    'written in place must first stay unchanged for 150 ms. The hold is the longest of the five, by their own ' +
    '`usher_swap_hold_duration_seconds`.',
  programs: ['nats-server'],

  async run({ tls, share }) {
    const manifests = manifestsOf(TWELVE_RULES);
    const evaluators = await serveOnNats(tls, manifests, Array<string>(5).fill('evaluator'));
    await inTurn(evaluators, (each) => judgedLoad('An evaluator', each));
    const edits = Math.max(2, Math.round(EDITS * share));
    let edition = 0;

    const results = await inTurn(WAYS, async ({ name, write }) => {
      const swaps = await inTurn(range(edits), async () => {
        const before = await heldMs(evaluators);
        const ms = await untilLive(evaluators, () =>
          write(join(manifests, 'policies.yaml'), editionOfRules(++edition)),
        );
        const holds = (await heldMs(evaluators)).map((total, index) => total - (before[index] as number));
        return { ms, hold: Math.max(...holds) };
      });
      return { name, live: swaps.map(({ ms }) => ms), holds: swaps.map(({ hold }) => hold) };
    });
    const spread = (values: number[]): string[] => [median(values), Math.max(...values)].map(figure);
    const value = Math.max(...results.flatMap(({ live }) => live));
    return {
      tables: [
        [
          ['Edit', 'Edits', 'Live, median ms', 'Slowest', 'Hold, median ms', 'Longest'],
          ...results.map(({ name, live, holds }) => [name, count(edits), ...spread(live), ...spread(holds)]),
        ],
      ],
      targets: [
        { what: 'Slowest edit, until live on five evaluators', value, bound: 'at most', limit: 1000, unit: 'ms' },
      ],
    };
  },
};
