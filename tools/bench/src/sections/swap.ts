import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile, stopAll } from '@usher/testing';
import { count, figure, inTurn, median, range } from '../numbers.ts';
import type { Bench, Section } from '../section.ts';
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

interface Swaps {
  readonly name: string;
  readonly live: number[];
  readonly holds: number[];
}

async function swapsOn({ tls, share }: Bench, size: number, ways: typeof WAYS): Promise<Swaps[]> {
  const manifests = manifestsOf(TWELVE_RULES);
  const evaluators = await serveOnNats(tls, manifests, Array<string>(size).fill('evaluator'));
  await inTurn(evaluators, (each) => judgedLoad('An evaluator', each));
  let edition = 0;
  const results = await inTurn(ways, async ({ name, write }) => {
    const swaps = await inTurn(range(Math.max(2, Math.round(EDITS * share))), async () => {
      const before = await heldMs(evaluators);
      const ms = await untilLive(evaluators, () => write(join(manifests, 'policies.yaml'), editionOfRules(++edition)));
      const holds = (await heldMs(evaluators)).map((total, index) => total - (before[index] as number));
      return { ms, hold: Math.max(...holds) };
    });
    return { name: `${name}, on ${size}`, live: swaps.map(({ ms }) => ms), holds: swaps.map(({ hold }) => hold) };
  });
  await stopAll();
  return results;
}

export const swap: Section = {
  name: 'swap',
  title: 'An edit on five evaluators, and on twenty',
  method:
    'From the write of the twelve rules until every evaluator on NATS has answered from the new version. A file ' +
    'written in place must first stay unchanged for 150 ms. The hold is the longest among them, by their own ' +
    '`usher_swap_hold_duration_seconds`. All share the cores of one machine.',
  programs: ['nats-server'],

  async run(bench) {
    const five = await swapsOn(bench, 5, WAYS);
    const twenty = await swapsOn(bench, 20, WAYS.slice(0, 1));
    const spread = (values: number[]): string[] => [median(values), Math.max(...values)].map(figure);
    const slowest = Math.max(...five.flatMap(({ live }) => live));
    const growth = median(twenty[0]?.holds ?? []) / median(five[0]?.holds ?? []);
    return {
      tables: [
        [
          ['Edit', 'Edits', 'Live, median ms', 'Slowest', 'Hold, median ms', 'Longest'],
          ...[...five, ...twenty].map(({ name, live, holds }) => [
            name,
            count(live.length),
            ...spread(live),
            ...spread(holds),
          ]),
        ],
      ],
      targets: [
        {
          what: 'Slowest edit, until live on five evaluators',
          value: slowest,
          bound: 'at most',
          limit: 1000,
          unit: 'ms',
        },
        { what: 'The hold on twenty evaluators ÷ on five', value: growth, bound: 'at most', limit: 2, unit: '×' },
      ],
    };
  },
};
