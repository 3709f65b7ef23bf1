import { createWriteStream, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { dump } from 'js-yaml';
import { buildFirstRelease, fixturePod, podPolicy, run, scratch, usherPath } from '@usher/testing';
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

interface Measured {
  length: number;
  ms: number;
  peakMiB: number;
}

/** Runs a command on one generated file. It must exit with 1, and print each of `words`. */
async function measure(
  command: string[],
  name: string,
  content: Iterable<string>,
  words: string[],
): Promise<Omit<Measured, 'length'>> {
  const folder = scratch({ 'status.cjs': PRINT_STATUS_AT_EXIT });
  const file = join(folder, name);
  await pipeline(content, createWriteStream(file));
  const { result, ms } = await timed(() =>
    run(process.execPath, ['--require', join(folder, 'status.cjs'), ...command, file]),
  );
  rmSync(file);
  const { code, stdout, stderr } = result;
  const isRight = code === 1 && words.every((word) => stdout.replaceAll(',', '').includes(word));
  verify(isRight, `usher ${command[1]}`, stdout.slice(-500) + stderr);
  return { ms, peakMiB: parseMemory(stderr).peakMiB };
}

async function replay(length: number): Promise<Measured> {
  const candidate = manifestsOf(TWELVE_RULES + podPolicy('one-container', 'size(object.spec.containers) == 1'));
  const command = [usherPath(), 'diff', '--manifests', manifestsOf(TWELVE_RULES), '--candidate', candidate];
  return { length, ...(await measure(command, 'traffic.jsonl', recording(length), ['one-container', `${length}`])) };
}

function* pods(length: number): Generator<string> {
  const [allowed, denied] = (['allowed', 'denied'] as const).map((which) => dump(fixturePod(which, 'NAME')));
  for (let index = 0; index < length; index++) {
    yield `---\n${(index % 10 === 0 ? denied : allowed)!.replace('NAME', `checkout-${index}`)}`;
  }
}

async function checkPods(usher: string, length: number): Promise<Measured> {
  const denied = Math.ceil(length / 10);
  const command = [usher, 'check', '--manifests', manifestsOf(TWELVE_RULES)];
  return {
    length,
    ...(await measure(command, 'pods.yaml', pods(length), [`${length - denied} allowed ${denied} denied`])),
  };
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
    const first = await buildFirstRelease();
    const manifests = manifestsOf(TWELVE_RULES);
    const pod = (which: Verdict): string => JSON.stringify(fixturePod(which, 'checkout'));
    const folder = scratch({ 'allowed.json': pod('allowed'), 'denied.json': pod('denied'), 'empty.js': '' });
    const judge = async (usher: string, which: Verdict): Promise<void> => {
      const { code, stdout, stderr } = await run(process.execPath, [
        usher,
        'check',
        '--manifests',
        manifests,
        join(folder, `${which}.json`),
      ]);
      verify(code === (which === 'allowed' ? 0 : 1), 'usher check', stdout + stderr);
    };
    for (const each of [usherPath(), first]) await judge(each, 'denied');

    const runs = await inTurn(range(5 * rounds), async () => ({
      empty: (await timed(() => run(process.execPath, [join(folder, 'empty.js')]))).ms,
      usher: (await timed(() => judge(usherPath(), 'allowed'))).ms,
      before: (await timed(() => judge(first, 'allowed'))).ms,
    }));
    const [empty, usher, before] = (['empty', 'usher', 'before'] as const).map((key) =>
      median(runs.map((each) => each[key])),
    ) as [number, number, number];
    return {
      tables: [
        [
          ['Process', 'Median, ms'],
          ['An empty script in Node', figure(empty)],
          ['`usher check`', figure(usher)],
          ['Release 0.1', figure(before)],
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
        {
          what: '`usher check` of one Pod ÷ release 0.1',
          value: usher / before,
          bound: 'at most',
          limit: 1,
          unit: '×',
        },
      ],
    };
  },
};

export const checkMany: Section = {
  name: 'check-many',
  title: '`usher check` of many objects',
  method: 'One YAML file of Pods, 4 KB each, against the twelve rules. One in ten is denied.',
  programs: [],

  async run({ share }) {
    const before = await checkPods(await buildFirstRelease(), 10_000 * share);
    const [short, long] = [await checkPods(usherPath(), 10_000 * share), await checkPods(usherPath(), 100_000 * share)];
    const row = (who: string, { length, ms, peakMiB }: Measured): string[] => [
      who,
      count(length),
      figure(ms / 1000),
      figure(peakMiB),
    ];
    const [some, many] = [count(short.length), count(long.length)];
    return {
      tables: [
        [['', 'Objects', 'Seconds', 'Peak MiB'], row('Release 0.1', before), row('Usher', short), row('Usher', long)],
      ],
      targets: [
        {
          what: `\`usher check\` of ${some} objects ÷ release 0.1`,
          value: short.ms / before.ms,
          bound: 'at most',
          limit: 0.5,
          unit: '×',
        },
        {
          what: `\`usher check\`: memory for ${many} objects ÷ ${some}`,
          value: long.peakMiB / short.peakMiB,
          bound: 'at most',
          limit: 1.2,
          unit: '×',
        },
      ],
    };
  },
};
