import { compare, FIGURES_HEAD, figuresRow, type Figures } from '../compare.ts';
import { times } from '../numbers.ts';
import type { Section } from '../section.ts';
import { manifestsOf, reviewLoad, serve, serveFirstRelease, startBareServer, startOpa } from '../servers.ts';
import { TWELVE_RULES } from '../workloads.ts';

const ratios = (name: string, ours: Figures, theirs: Figures): string[] => [
  name,
  ...(['cpuMicros', 'perSecond', 'p99Ms', 'peakMiB'] as const).map((key) => times(ours[key] / theirs[key])),
];

export const rules: Section = {
  name: 'rules',
  title: 'Twelve Pod rules',
  method:
    'The same rules in CEL and in Rego, on the 7.8 KB review of a Pod with three containers. The bare server only ' +
    'parses and allows. Usher logs each denial, and keeps it in its decision log; OPA logs nothing.',
  programs: ['wrk', 'opa'],

  async run(bench) {
    const { tls } = bench;
    const [usher, opa] = [await serve(tls, manifestsOf(TWELVE_RULES)), await startOpa(tls)];
    const first = await serveFirstRelease(tls, manifestsOf(TWELVE_RULES));
    const all = await compare(
      [
        await reviewLoad('Bare Node server', await startBareServer(tls)),
        await reviewLoad('Usher, allowed', usher),
        await reviewLoad('Usher, denied', usher, 'denied'),
        await reviewLoad('OPA, allowed', opa),
        await reviewLoad('OPA, denied', opa, 'denied'),
        await reviewLoad('Usher 0.1, allowed', first),
        await reviewLoad('Usher 0.1, denied', first, 'denied'),
      ],
      { ...bench, rounds: 2 * bench.rounds - 1, warmUpSeconds: 2 * bench.warmUpSeconds },
    );
    const [bare, allowed, denied, opaAllowed, opaDenied, firstAllowed, firstDenied] = all;
    const cpuRatio = (what: string, one: Figures, other: Figures): { what: string; value: number; unit: '×' } => ({
      what,
      value: one.cpuMicros / other.cpuMicros,
      unit: '×',
    });
    return {
      tables: [
        [
          ['Server', ...FIGURES_HEAD],
          ...all.map(figuresRow),
          ratios('Usher ÷ bare, allowed', allowed, bare),
          ratios('Usher ÷ bare, denied', denied, bare),
          ratios('Usher ÷ OPA, allowed', allowed, opaAllowed),
          ratios('Usher ÷ OPA, denied', denied, opaDenied),
        ],
      ],
      targets: [
        { ...cpuRatio("OPA's CPU ÷ Usher's, allowed", opaAllowed, allowed), bound: 'at least', limit: 5 },
        { ...cpuRatio("OPA's CPU ÷ Usher's, denied", opaDenied, denied), bound: 'at least', limit: 5 },
        { ...cpuRatio("Usher's CPU ÷ the bare server's, allowed", allowed, bare), bound: 'at most', limit: 1.25 },
        { ...cpuRatio("Usher's CPU ÷ the bare server's, denied", denied, bare), bound: 'at most', limit: 1.4 },
        { ...cpuRatio("Usher's CPU ÷ release 0.1's, allowed", allowed, firstAllowed), bound: 'at most', limit: 1 },
        { ...cpuRatio("Usher's CPU ÷ release 0.1's, denied", denied, firstDenied), bound: 'at most', limit: 1 },
        {
          what: "Peak memory with the twelve rules, beyond the bare server's",
          value: denied.peakMiB - bare.peakMiB,
          bound: 'at most',
          limit: 30,
          unit: 'MiB',
        },
      ],
      chart: {
        title: 'CPU for one review, µs (less is better)',
        bars: [bare, allowed, denied, opaAllowed, opaDenied].map(({ name, cpuMicros }) => ({
          label: name,
          value: cpuMicros,
        })),
      },
    };
  },
};
