import { join } from 'node:path';
import type { FleetStatus } from '@usher/fleet';
import { replaceFile, until } from '@usher/testing';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import { count } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { judgedLoad, manifestsOf, serve } from '../servers.ts';
import { editionOfRules, TWELVE_RULES } from '../workloads.ts';

export const shadow: Section = {
  name: 'shadow',
  title: 'A candidate beside the live version',
  method:
    'The twelve rules, with and without an edition of them as the candidate, at the default `--shadow-budget`. The ' +
    'load leaves no idle time, so the budget is used up and most reviews are skipped.',
  programs: ['wrk'],

  async run(bench) {
    const folder = manifestsOf(TWELVE_RULES);
    const alone = await serve(bench.tls, manifestsOf(TWELVE_RULES));
    const trying = await serve(bench.tls, folder, ['--rollout', 'shadow']);
    const candidate = async (): Promise<FleetStatus['candidate']> => (await trying.call('/fleet')).body.candidate;
    replaceFile(join(folder, 'policies.yaml'), editionOfRules(1));
    await until(candidate);

    const loads = [await judgedLoad('No candidate', alone), await judgedLoad('A candidate', trying)] as const;
    const [without, beside] = await compare(loads, { ...bench, rounds: 2 * bench.rounds - 1 });
    const { reviews = 0, skipped = 0, changed } = (await candidate()) ?? {};
    verify(reviews > 0 && changed === 0, 'The candidate', `${reviews} reviews, ${changed} changed`);
    return {
      tables: [
        [
          ['`usher serve`', ...FIGURES_HEAD, 'Tried', 'Skipped'],
          [...figuresRow(without), '', ''],
          [...figuresRow(beside), count(reviews), count(skipped)],
        ],
      ],
      targets: [
        {
          what: 'The live p99 with a candidate, over that without',
          value: beside.p99Ms / without.p99Ms,
          bound: 'at most',
          limit: 1.2,
          unit: '×',
        },
      ],
    };
  },
};
