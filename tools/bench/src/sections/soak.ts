import { join } from 'node:path';
import { replaceFile } from '@usher/testing';
import { send, sendDuring } from '../load.ts';
import { count, figure, inTurn, range } from '../numbers.ts';
import type { Section } from '../section.ts';
import { judgedLoad, manifestsOf, serve, untilLive } from '../servers.ts';
import { memoryOf } from '../usage.ts';
import { editionOfRules, TWELVE_RULES } from '../workloads.ts';

const RELOADS = 1000;
const REVIEWS = 1_000_000;
const STAGES = 5;

export const soak: Section = {
  name: 'soak',
  title: 'Memory over time',
  method:
    '`usher serve`, which holds an evaluator and every other service, answers reviews while an expression of the ' +
    'twelve rules is edited over and over. Nothing forces a garbage collection.',
  programs: ['wrk'],

  async run({ tls, share }) {
    const manifests = manifestsOf(TWELVE_RULES);
    const server = await serve(tls, manifests);
    const load = await judgedLoad('Usher', server);
    let [reloads, reviews] = [0, 0];
    const edit = (): void => replaceFile(join(manifests, 'policies.yaml'), editionOfRules(++reloads));

    const stages = await inTurn(range(STAGES), async (index) => {
      const due = (share * (index + 1)) / STAGES;
      const during = await sendDuring(load, async () => {
        while (reloads < due * RELOADS) await untilLive([server], edit);
      });
      reviews += during.requests;
      while (reviews < due * REVIEWS) reviews += (await send(load, 1)).requests;
      return { reloads, reviews, ...memoryOf(server.usher) };
    });
    const growth = (stages.at(-1)?.residentMiB ?? NaN) / (stages[0]?.residentMiB ?? NaN);
    const { peakMiB } = memoryOf(server.usher);
    return {
      tables: [
        [
          ['Reloads', 'Reviews', 'Resident MiB', 'Peak MiB'],
          ...stages.map((at) => [count(at.reloads), count(at.reviews), figure(at.residentMiB), figure(at.peakMiB)]),
        ],
      ],
      targets: [
        { what: 'Peak memory with the twelve rules', value: peakMiB, bound: 'at most', limit: 150, unit: 'MiB' },
        {
          what: `Memory after ${count(reloads)} reloads ÷ after the first fifth`,
          value: growth,
          bound: 'at most about',
          limit: 1,
          unit: '×',
        },
      ],
    };
  },
};
