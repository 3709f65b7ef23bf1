import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { replaceFile, stopAll, type Certificates } from '@usher/testing';
import { againstFirstRelease, compare, FIGURES_HEAD, figuresRow, type Figures } from '../compare.ts';
import { send, sendDuring, type Load } from '../load.ts';
import { count, figure, inTurn, median, range, timed } from '../numbers.ts';
import type { Section, Target } from '../section.ts';
import { judgedLoad, manifestsOf, reviewLoad, serve, serveFirstRelease, untilLive, type Server } from '../servers.ts';
import { memoryOf } from '../usage.ts';
import {
  boundManyTimes,
  largerReview,
  matchingPolicies,
  ownFieldPolicies,
  policiesForOtherResources,
  reviewWithSpec,
  TWELVE_RULES,
  unlikePolicies,
} from '../workloads.ts';

const [FEW, MANY] = [100, 1024];
const FAMILIES = [
  { name: 'policies that differ in a constant', write: matchingPolicies, limit: 3 },
  { name: 'bindings of one policy', write: boundManyTimes, limit: 3 },
  { name: 'policies that differ in a field', write: ownFieldPolicies, limit: MANY / FEW },
  // V8 takes that much longer to compile a thousand functions.
  { name: 'policies that differ in their form', write: unlikePolicies, limit: MANY / FEW, warmUps: 15 },
];
const SETTLE_MS = 300;

/** The load of the good Pod, once the last of the matching policies has denied a Pod that only it forbids. */
async function matchingLoad(server: Server, length: number, edition = 0): Promise<Load> {
  const name = `${count(length)} matching policies`;
  const containers = [{ name: 'app', image: `blocked-${edition}-${length - 1}.example.com/app` }];
  await reviewLoad(name, server, 'denied', reviewWithSpec({ containers }));
  return reviewLoad(name, server);
}

export const policyCount: Section = {
  name: 'policy-count',
  title: 'Many policies',
  method:
    'Each matching policy looks at every container. They differ in a constant, or are bindings of one policy, or ' +
    'each read a field of their own, or each have another expression, so that no two can share their code.',
  programs: ['wrk'],

  async run(bench) {
    const start = (text: string): Promise<Server> => serve(bench.tls, manifestsOf(text));
    const pair = await compare(
      [
        await judgedLoad('Twelve rules', await start(TWELVE_RULES)),
        await judgedLoad('With 1,000 for other resources', await start(TWELVE_RULES + policiesForOtherResources(1000))),
      ],
      { ...bench, rounds: 2 * bench.rounds - 1 },
    );
    await stopAll();
    const families = await inTurn(FAMILIES, async ({ name, write, limit, warmUps = 2 }) => {
      const loadOf = async (length: number): Promise<Load> => ({
        ...(await matchingLoad(await start(write(length)), length)),
        name: `${count(length)} ${name}`,
      });
      const [few, many] = await compare([await loadOf(FEW), await loadOf(MANY)], {
        ...bench,
        warmUpSeconds: warmUps * bench.warmUpSeconds,
      });
      await stopAll();
      const what = `CPU, ${count(MANY)} ÷ ${FEW} ${name}`;
      const target: Target = { what, value: many.cpuMicros / few.cpuMicros, bound: 'at most', limit, unit: '×' };
      return { rows: [few, many], target };
    });
    const what = 'CPU with 1,000 policies for other resources ÷ without';
    return {
      tables: [[['Policies', ...FIGURES_HEAD], ...[...pair, ...families.flatMap(({ rows }) => rows)].map(figuresRow)]],
      targets: [
        { what, value: pair[1].cpuMicros / pair[0].cpuMicros, bound: 'at most', limit: 1.1, unit: '×' },
        ...families.map(({ target }) => target),
      ],
    };
  },
};

export const reload: Section = {
  name: 'reload',
  title: 'Reloading 1,000 policies',
  method:
    'One file of 1,000 matching policies is replaced by one in which every expression differs, while one connection ' +
    'sends reviews without a break. Its slowest answer, in all the reloads, is the longest stop.',
  programs: ['wrk'],

  async run({ tls, rounds, warmUpSeconds }) {
    const manifests = manifestsOf(matchingPolicies(1000));
    const server = await serve(tls, manifests);
    const load = { ...(await matchingLoad(server, 1000)), connections: 1 };
    await send(load, warmUpSeconds);
    const reloads = await inTurn(range(rounds), async (index) => {
      const text = matchingPolicies(1000, index + 1);
      let liveMs = NaN;
      const { maxMs } = await sendDuring(load, async () => {
        // wrk must be connected before the edit, and must see the new policies' first, slow, requests.
        await sleep(SETTLE_MS);
        liveMs = await untilLive([server], () => replaceFile(join(manifests, 'policies.yaml'), text));
        await sleep(SETTLE_MS);
      });
      await matchingLoad(server, 1000, index + 1);
      return { liveMs, maxMs };
    });
    const value = Math.max(...reloads.map(({ maxMs }) => maxMs));
    return {
      tables: [
        [
          ['Reloads', 'Median time until live, ms', 'Longest stop, ms'],
          [count(rounds), figure(median(reloads.map(({ liveMs }) => liveMs))), figure(value)],
        ],
      ],
      targets: [
        { what: 'Longest stop in a reload of 1,000 policies', value, bound: 'at most', limit: 100, unit: 'ms' },
      ],
    };
  },
};

async function startUp(tls: Certificates, length: number): Promise<{ name: string; ms: number; peakMiB: number }> {
  const text = matchingPolicies(length);
  const manifests = manifestsOf(text);
  const { result: server, ms } = await timed(() => serve(tls, manifests));
  await matchingLoad(server, length);
  const { peakMiB } = memoryOf(server.usher);
  await server.usher.stop();
  return { name: `${count(length)} policies, ${figure(text.length / 1000)} KB`, ms, peakMiB };
}

/** The worst of the steps from one value to the next. */
const tenfold = (what: string, values: readonly number[]): Target => ({
  what,
  value: Math.max(...values.slice(1).map((value, index) => value / (values[index] as number))),
  bound: 'at most about',
  limit: 10,
  unit: '×',
});

export const size: Section = {
  name: 'size',
  title: 'Large objects and manifests',
  method:
    'The Pod grows by containers, which the twelve rules all judge. A manifest is timed once, from the start of ' +
    '`usher serve` until it is ready. The targets take the worse of the two tenfold steps.',
  programs: ['wrk'],

  async run(bench) {
    const loads = await inTurn([1, 10, 100].map(largerReview), async (body) => {
      const server = await serve(bench.tls, manifestsOf(TWELVE_RULES));
      return reviewLoad(`${figure(body.length / 1000)} KB`, server, 'allowed', body);
    });
    const first = await serveFirstRelease(bench.tls, manifestsOf(TWELVE_RULES));
    const ofFirst = await reviewLoad('The same in release 0.1', first, 'allowed', largerReview(100));
    const reviews = await compare([...loads, ofFirst], bench);
    const objects = reviews.slice(0, -1);
    const manifests = await inTurn([100, 1000, 10_000], (length) => startUp(bench.tls, length));
    return {
      tables: [
        [['Review', ...FIGURES_HEAD], ...reviews.map(figuresRow)],
        [
          ['Manifest', 'Ready after, ms', 'Peak MiB'],
          ...manifests.map(({ name, ms, peakMiB }) => [name, figure(ms), figure(peakMiB)]),
        ],
      ],
      targets: [
        againstFirstRelease(...(reviews.slice(-2) as [Figures, Figures])),
        tenfold(
          'Ten times the object: CPU',
          objects.map(({ cpuMicros }) => cpuMicros),
        ),
        tenfold(
          'Ten times the object: memory',
          objects.map(({ peakMiB }) => peakMiB),
        ),
        tenfold(
          'Ten times the manifest: time',
          manifests.map(({ ms }) => ms),
        ),
        tenfold(
          'Ten times the manifest: memory',
          manifests.map(({ peakMiB }) => peakMiB),
        ),
      ],
    };
  },
};
