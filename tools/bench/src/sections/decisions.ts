import { podPolicy, postReviews, startNats, startUsher } from '@usher/testing';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import { send } from '../load.ts';
import { figure, inTurn, median, range, timed } from '../numbers.ts';
import { verify, type Bench, type Findings, type Section, type Target } from '../section.ts';
import { manifestsOf, reviewLoad, serve } from '../servers.ts';
import { memoryOf } from '../usage.ts';
import { TWELVE_RULES } from '../workloads.ts';

type Part = Required<Omit<Findings, 'chart'>>;

const QUERIES = [
  '',
  'uid=uid-7',
  'namespace=team-7&name=web-7',
  'name=web-777*',
  'policy=absent',
  'namespace=team-7&user=user-8',
  'user=user-3&result=denied&limit=20',
];

async function cost(bench: Bench): Promise<Part> {
  const manifests = manifestsOf(TWELVE_RULES);
  const [off, on] = [await serve(bench.tls, manifests, ['--decision-log', 'off']), await serve(bench.tls, manifests)];
  const loads = await Promise.all([
    reviewLoad('Allowed, log off', off),
    reviewLoad('Allowed, log on', on),
    reviewLoad('Denied, log off', off, 'denied'),
    reviewLoad('Denied, log on', on, 'denied'),
  ]);
  // A few percent show only in a long run.
  const all = await compare(loads, { ...bench, seconds: 2 * bench.seconds, warmUpSeconds: 2 * bench.warmUpSeconds });
  verify((await on.call('/decisions?limit=1')).body.dropped === 0, 'the log', 'it dropped decisions');
  await Promise.all([off, on].map(({ usher }) => usher.stop()));
  const added = (what: string, index: 0 | 2, limit: number): Target => ({
    what: `CPU for ${what} review, with the log over without`,
    value: (all[index + 1]?.cpuMicros ?? NaN) / all[index].cpuMicros,
    bound: 'at most',
    limit,
    unit: '×',
  });
  return {
    tables: [[['Review', ...FIGURES_HEAD], ...all.map(figuresRow)]],
    targets: [added('an allowed', 0, 1.03), added('a denied', 2, 1.1)],
  };
}

/** Denials that differ in uid, name, namespace and user, as a real cluster's do. */
const denial = (index: number): object => ({
  ...{ uid: `uid-${index}`, name: `web-${index}`, namespace: `team-${index % 200}`, operation: 'CREATE' },
  kind: { group: '', version: 'v1', kind: 'Pod' },
  resource: { group: '', version: 'v1', resource: 'pods' },
  userInfo: { username: `user-${index % 50}` },
  object: { metadata: { name: `web-${index}` } },
});

async function queries({ share }: Bench): Promise<Part> {
  const manifests = manifestsOf(podPolicy('never', 'false'));
  const [few = [], many = []] = await inTurn([1000, Math.max(1000, 100_000 * share)], async (size) => {
    await using usher = await startUsher(['serve', '--manifests', manifests]);
    await postReviews(`${usher.url}/validate`, size, denial);
    const { body, text } = await usher.call('/decisions?limit=1');
    verify(body.stored === size, 'the log', text);
    return await inTurn(QUERIES, async (query) =>
      median(await inTurn(range(60), async () => (await timed(() => usher.call(`/decisions?${query}`))).ms)),
    );
  });
  const row = (query: string, index: number): string[] => [
    query ? `\`${query}\`` : 'The newest 100',
    ...[few, many].map((times) => figure(times[index] ?? NaN)),
  ];
  const value = Math.max(...many.map((ms, index) => ms / (few[index] ?? NaN)));
  return {
    tables: [[['Query', 'Of 1,000, ms', 'Of 100,000, ms'], ...QUERIES.map(row)]],
    targets: [
      { what: 'A query on 100,000 decisions over one on 1,000', value, bound: 'at most', limit: 10, unit: '×' },
    ],
  };
}

async function storeStopped({ tls, seconds }: Bench): Promise<Part> {
  await using nats = await startNats();
  await startUsher(['watcher', '--nats-url', nats.url, '--manifests', manifestsOf(TWELVE_RULES)]);
  const usher = await startUsher(['evaluator', '--nats-url', nats.url], { tls });
  const load = await reviewLoad('Denied', { ...usher, route: '/validate', processes: [usher] }, 'denied');
  const phase = async (name: string): Promise<{ p99Ms: number; memory: number; dropped: number; row: string[] }> => {
    const { p99Ms, maxMs } = await send(load, seconds + 1);
    const [memory, dropped] = [memoryOf(usher).residentMiB, (await usher.metric('usher_decisions_dropped_total')) ?? 0];
    return { p99Ms, memory, dropped, row: [name, ...[p99Ms, maxMs, memory].map(figure), `${dropped}`] };
  };
  await send(load, seconds);
  const running = await phase('Running');
  nats.child.kill('SIGSTOP');
  const [stopped, later] = [await phase('Stopped'), await phase('Still stopped')];
  nats.child.kill('SIGCONT');
  return {
    tables: [
      [['The store', 'p99, ms', 'Slowest, ms', 'Resident MiB', 'Dropped so far'], running.row, stopped.row, later.row],
    ],
    targets: [
      {
        what: 'Growth with the store stopped',
        value: later.memory - running.memory,
        bound: 'at most',
        limit: 16,
        unit: 'MiB',
      },
      {
        what: 'p99 with the store stopped over running',
        value: later.p99Ms / running.p99Ms,
        bound: 'at most about',
        limit: 1.2,
        unit: '×',
      },
    ],
  };
}

export const decisions: Section = {
  name: 'decisions',
  title: 'The decision log',
  method:
    'The twelve rules in `usher serve`, whose CPU includes the store; the median time of `GET /decisions`; and an ' +
    'evaluator that denies at full speed while its NATS server is frozen.',
  programs: ['wrk', 'nats-server'],

  async run(bench) {
    const parts = await inTurn([cost, queries, storeStopped], (part) => part(bench));
    return { tables: parts.flatMap(({ tables }) => tables), targets: parts.flatMap(({ targets }) => targets) };
  },
};
