import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import { inTurn } from '../numbers.ts';
import type { Section } from '../section.ts';
import { judgedLoad, manifestsOf, serve } from '../servers.ts';
import { TWELVE_RULES } from '../workloads.ts';

export const workers: Section = {
  name: 'workers',
  title: 'Several cores',
  method:
    'The twelve rules, with the CPU and memory of all processes. `wrk` needs part of a core too, so two cores cannot ' +
    'show a doubling.',
  programs: ['wrk'],

  async run(bench) {
    const loads = await inTurn(['1', '2'], async (count) =>
      judgedLoad(`\`--workers ${count}\``, await serve(bench.tls, manifestsOf(TWELVE_RULES), ['--workers', count])),
    );
    const all = await compare(loads, { ...bench, warmUpSeconds: 2 * bench.warmUpSeconds });
    return { tables: [[['`usher serve`', ...FIGURES_HEAD], ...all.map(figuresRow)]] };
  },
};
