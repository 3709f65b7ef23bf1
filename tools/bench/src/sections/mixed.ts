import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { documents, ROOT, scratch, startUsher, type Running } from '@usher/testing';
import { loadAll } from 'js-yaml';
import { count, figure, inTurn, range } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { startBareServer, type Server } from '../servers.ts';
import { cpuMicros, memoryOf } from '../usage.ts';

/** Third-party policies and objects, which the project does not hold. */
const SHARED = join(ROOT, '../shared');

const PER_SECOND = 200;
const REVIEWS_OF_EACH = 100;

interface Named {
  readonly kind: string;
  readonly metadata: { readonly name: string };
  readonly spec?: { readonly policyName?: string };
}

interface Group {
  readonly policies: readonly Named[];
  readonly clusterObjects?: readonly unknown[];
  readonly cases: readonly { readonly request: object }[];
}

const groupsOf = (file: string): Group[] =>
  readFileSync(join(SHARED, 'corpus', file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Group);

/** `length` of them, evenly spaced, so that the choice favours none. */
const spaced = <T>(items: readonly T[], length: number): T[] =>
  range(length).map((index) => items[Math.floor((index * items.length) / length)] as T);

/** Validating policies that need no cluster, each name once. */
function selfContained(groups: readonly Group[]): (readonly Named[])[] {
  const names = new Set<string>();
  return groups.flatMap(({ policies, clusterObjects = [] }) => {
    const own = policies.map(({ metadata }) => metadata.name);
    const needsMore = /data\.inventory|resource\.(Get|List|Post)|http\.|Mutating|Exception/.test(
      JSON.stringify(policies),
    );
    if (clusterObjects.length > 0 || needsMore || own.some((name) => names.has(name))) return [];
    for (const name of own) names.add(name);
    return [policies];
  });
}

function workload(): { policies: string; reviews: string[] } {
  const [kyverno, gatekeeper] = [groupsOf('kyverno/policies.jsonl'), groupsOf('gatekeeper/library.jsonl')];
  const kubescape = (loadAll(readFileSync(join(SHARED, 'bench/kubescape.yaml'), 'utf8')) as Named[]).filter(Boolean);
  const bound = kubescape.flatMap((binding) =>
    binding.spec?.policyName
      ? [[kubescape.find((each) => each !== binding && each.metadata.name === binding.spec?.policyName), binding]]
      : [],
  );
  const chosen = [
    ...spaced(bound, 34),
    ...spaced(selfContained(kyverno), 33),
    ...spaced(selfContained(gatekeeper), 33),
  ];
  const reviews = [kyverno, gatekeeper, groupsOf('validating/kubescape.jsonl')].map((groups) =>
    spaced(
      groups.flatMap(({ cases }) => cases),
      REVIEWS_OF_EACH,
    ),
  );
  return {
    policies: documents(...chosen.flat()),
    reviews: range(REVIEWS_OF_EACH).flatMap((index) =>
      reviews.map((each) =>
        JSON.stringify({
          apiVersion: 'admission.k8s.io/v1',
          kind: 'AdmissionReview',
          request: { uid: `${index}`, ...each[index]?.request },
        }),
      ),
    ),
  };
}

async function verdictOf({ call, route }: Server, body: string): Promise<boolean> {
  const { status, body: answer, text } = await call(route, { body });
  verify(status === 200, 'A server', text);
  return answer.response.allowed as boolean;
}

/** Each review is sent on time whether or not the last has been answered, so a stall shows in every one it delays. */
async function atFixedRate(
  server: Server,
  reviews: readonly string[],
  verdicts: boolean[],
  seconds: number,
): Promise<number[]> {
  const started = performance.now();
  const pending: Promise<number>[] = [];
  for (const index of range(seconds * PER_SECOND)) {
    const wait = started + (1000 * index) / PER_SECOND - performance.now();
    if (wait > 0) await sleep(wait);
    const [sentAt, which] = [performance.now(), index % reviews.length];
    const answered = verdictOf(server, reviews[which] as string).then((allowed) => {
      verify(allowed === verdicts[which], 'A server', `review ${which} changed its verdict`);
      return performance.now() - sentAt;
    });
    // Its failure is met below.
    answered.catch(() => {});
    pending.push(answered);
  }
  return (await Promise.all(pending)).sort((left, right) => left - right);
}

async function rowOf(name: string, server: Server, reviews: readonly string[], seconds: number): Promise<string[]> {
  const verdicts = await inTurn(reviews, (body) => verdictOf(server, body));
  // Enough for the code of a hundred policies to settle.
  await inTurn(range(2 * seconds), () => inTurn(reviews, (body) => verdictOf(server, body)));
  const running = server.processes[0] as Running;
  const before = cpuMicros(running);
  const times = await atFixedRate(server, reviews, verdicts, seconds);
  const percentile = (share: number): number => times[Math.floor(share * times.length)] as number;
  const figures = [
    (cpuMicros(running) - before) / times.length,
    percentile(0.5),
    percentile(0.99),
    memoryOf(running).peakMiB,
  ];
  return [name, count(verdicts.filter((allowed) => !allowed).length), ...figures.map(figure)];
}

export const mixed: Section = {
  name: 'mixed',
  title: 'A hundred public policies of three formats',
  method:
    "34 policies of Kubescape's library, 33 of Kyverno's and 33 of Gatekeeper's, evenly spaced among those that need " +
    `no cluster, all enforced at once. 300 reviews from those libraries' tests, of many kinds, arrive at ${PER_SECOND} ` +
    'a second, and most break several policies. Measured only where `../shared` exists.',
  programs: [],

  async run({ tls, seconds }) {
    if (!existsSync(SHARED)) return { tables: [] };
    const { policies, reviews } = workload();
    const usher = await startUsher(['serve', '--policies', scratch({ 'policies.yaml': policies })], { tls });
    const served = { url: usher.url, call: usher.call, route: '/validate', processes: [usher] };
    return {
      tables: [
        [
          ['Server', 'Denied of 300', 'CPU, µs', 'Median, ms', 'p99, ms', 'Peak MiB'],
          await rowOf('Bare Node server', await startBareServer(tls), reviews, 5 * seconds),
          await rowOf('Usher', served, reviews, 5 * seconds),
        ],
      ],
    };
  },
};
