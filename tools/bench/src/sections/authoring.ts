import { createWriteStream, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fixturePod, podPolicy, run, runUsher, scratch, usherPath } from '@usher/testing';
import { count, figure, inTurn, median, range, timed } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { manifestsOf } from '../servers.ts';
import { parseMemory } from '../usage.ts';
import { REVIEWS, TWELVE_RULES, type Verdict } from '../workloads.ts';

/** A process that has ended has no entry in /proc, so it prints its own as it goes. */
const PRINT_STATUS_AT_EXIT = `process.on('exit', () =>
  require('node:fs').writeSync(2, require('node:fs').readFileSync('/proc/self/status')));`;

/** Every Pod has a name of its own, and one in ten is the bad one. */
function* recording(length: number): Generator<string> {
  for (let index = 0; index < length; index++) {
    const review = REVIEWS[index % 10 === 0 ? 'denied' : 'allowed'];
    yield `${review.trim().replaceAll('"name":"checkout"', `"name":"checkout-${index}"`)}\n`;
  }
}

async function replay(length: number): Promise<{ length: number; ms: number; peakMiB: number }> {
  const folder = scratch({ 'status.cjs': PRINT_STATUS_AT_EXIT });
  const traffic = join(folder, 'traffic.jsonl');
  await pipeline(recording(length), createWriteStream(traffic));
  const candidate = manifestsOf(TWELVE_RULES + podPolicy('one-container', 'size(object.spec.containers) == 1'));
  const args = ['diff', '--manifests', manifestsOf(TWELVE_RULES), '--candidate', candidate, traffic];
  const { result, ms } = await timed(() =>
    run(process.execPath, ['--require', join(folder, 'status.cjs'), usherPath(), ...args]),
  );
  rmSync(traffic);
  const { code, stdout, stderr } = result;
  const isRight = code === 1 && stdout.includes('one-container') && stdout.replaceAll(',', '').includes(`${length}`);
  verify(isRight, 'usher diff', stdout + stderr);
  return { length, ms, peakMiB: parseMemory(stderr).peakMiB };
}

export const diff: Section = {
  name: 'diff',
  title: '`usher diff`',
  method: 'One recording, replayed through the twelve rules and a stricter candidate that changes most verdicts.',
  programs: [],

  async run({ share }) {
    const [short, long] = [await replay(10_000 * share), await replay(100_000 * share)];
    const what = `\`usher diff\`: memory for ${count(long.length)} reviews ÷ ${count(short.length)}`;
    return {
      tables: [
        [
          ['Reviews', 'Seconds', 'Peak MiB'],
          ...[short, long].map(({ length, ms, peakMiB }) => [count(length), figure(ms / 1000), figure(peakMiB)]),
        ],
      ],
      targets: [{ what, value: long.peakMiB / short.peakMiB, bound: 'at most', limit: 1.2, unit: '×' }],
    };
  },
};

export const check: Section = {
  name: 'check',
  title: '`usher check`',
  method: 'One Pod against the twelve rules, from the start of the process to its end.',
  programs: [],

  async run({ rounds }) {
    const manifests = manifestsOf(TWELVE_RULES);
    const pod = (which: Verdict): string => JSON.stringify(fixturePod(which, 'checkout'));
    const folder = scratch({ 'allowed.json': pod('allowed'), 'denied.json': pod('denied'), 'empty.js': '' });
    const judge = async (which: Verdict): Promise<void> => {
      const { code, stdout, stderr } = await runUsher([
        'check',
        '--manifests',
        manifests,
        join(folder, `${which}.json`),
      ]);
      verify(code === (which === 'allowed' ? 0 : 1), 'usher check', stdout + stderr);
    };
    await judge('denied');

    const pairs = await inTurn(range(5 * rounds), async () => ({
      empty: (await timed(() => run(process.execPath, [join(folder, 'empty.js')]))).ms,
      usher: (await timed(() => judge('allowed'))).ms,
    }));
    const [empty, usher] = [median(pairs.map((pair) => pair.empty)), median(pairs.map((pair) => pair.usher))];
    return {
      tables: [
        [
          ['Process', 'Median, ms'],
          ['An empty script in Node', figure(empty)],
          ['`usher check`', figure(usher)],
        ],
      ],
      targets: [
        {
          what: '`usher check`: time beyond an empty Node',
          value: usher - empty,
          bound: 'at most',
          limit: 150,
          unit: 'ms',
        },
      ],
    };
  },
};
