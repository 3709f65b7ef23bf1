import { join } from 'node:path';
import { watchedInventory } from '@usher/inventory';
import { openCluster, type ApiClient } from '@usher/kube';
import { documents, POD_RULE, scratch, startUsher, until, type Certificates, type Usher } from '@usher/testing';
import { count, figure, inTurn, range } from '../numbers.ts';
import { isBad, placeOf, startPodServer } from '../pod-server.ts';
import { verify, type Section } from '../section.ts';
import { memoryOf } from '../usage.ts';
import { TWELVE_RULES } from '../workloads.ts';

const MIB = 1024 * 1024;
const PODS = { apiVersion: 'v1', kind: 'Pod' };
const [FEW, MANY] = [250, 25_000];

/** Lets the benchmark ask a process what its heap holds after a collection. */
const WEIGHING = `
require('node:v8').setFlagsFromString('--expose-gc');
const collect = require('node:vm').runInNewContext('gc');
process.on('SIGUSR2', () => {
  collect();
  const { heapUsed, external } = process.memoryUsage();
  console.error(JSON.stringify({ kept: heapUsed + external }));
});`;

const READING_PODS = documents({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'ValidatingPolicy',
  metadata: { name: 'reads-pods' },
  spec: {
    validationActions: ['Deny'],
    matchConstraints: { resourceRules: [POD_RULE] },
    validations: [{ expression: "has(resource.Get('v1', 'pods', 'team-1', 'checkout-1').spec)" }],
  },
});

interface Weight {
  pods: number;
  keptMiB: number;
  peakMiB: number;
  /** What `settle` gave. */
  figure: number;
}

async function weigh(
  tls: Certificates,
  pods: number,
  policies: string,
  flags: string[],
  settle: (usher: Usher) => Promise<number>,
): Promise<Weight> {
  const server = await startPodServer(tls, pods);
  const env = { NODE_OPTIONS: `--require ${join(scratch({ 'weigh.cjs': WEIGHING }), 'weigh.cjs')}` };
  const source = ['--policies', scratch({ 'policies.yaml': policies })];
  const usher = await startUsher(['serve', ...source, '--kubeconfig', server.kubeconfig, ...flags], { env });
  const result = await settle(usher);
  usher.child.kill('SIGUSR2');
  const kept = Number(await until(() => usher.logs().find((line) => 'kept' in line)?.['kept']));
  const { peakMiB } = memoryOf(usher);
  await usher.stop();
  await server.stop();
  return { pods, keptMiB: kept / MIB, peakMiB, figure: result };
}

const audited = (tls: Certificates, pods: number): Promise<Weight> =>
  weigh(tls, pods, TWELVE_RULES, ['--audit'], async (usher) => {
    const status = await until(async () => {
      const { body } = await usher.call('/audit');
      return body.lastScan && body.reports.stored === pods && body;
    }, 600_000);
    verify(
      status.objects === pods && status.failing === range(pods).filter(isBad).length,
      'The auditor',
      JSON.stringify(status),
    );
    return status.lastScan.seconds;
  });

const inventoried = (tls: Certificates, pods: number): Promise<Weight> =>
  weigh(tls, pods, READING_PODS, [], async (usher) => {
    await until(async () => (await usher.metric('usher_inventory_objects')) === pods, 600_000);
    return Number(await usher.metric('usher_inventory_bytes')) / MIB;
  });

/** The least of several rounds, which take turns between the sizes. */
async function lookUpNanos(tls: Certificates, sizes: number[]): Promise<number[]> {
  const all = await inTurn(sizes, async (pods) => {
    const server = await startPodServer(tls, pods);
    const client = (await openCluster(server)) as ApiClient;
    const inventory = watchedInventory(client);
    await inventory.hold([PODS]).settled;
    return {
      server,
      client,
      inventory,
      places: range(FEW).map((index) => placeOf(Math.floor((index * pods) / FEW))),
      nanos: Infinity,
    };
  });
  for (const each of range(9).flatMap(() => all)) {
    const start = performance.now();
    let found = 0;
    for (let pass = 0; pass < 400; pass++)
      for (const { name, namespace } of each.places) if (each.inventory.get(PODS, name, namespace)) found++;
    each.nanos = Math.min(each.nanos, ((performance.now() - start) * 1e6) / found);
    verify(found === 400 * FEW, 'The inventory', `${found} look-ups found their Pod`);
  }
  await inTurn(all, ({ inventory, client, server }) => inventory.stop().then(client.close).then(server.stop));
  return all.map(({ nanos }) => nanos);
}

export const cluster: Section = {
  name: 'cluster',
  title: 'A large cluster',
  method:
    '`usher serve` reads Pods from a stand-in for kube-apiserver. The audit judges them by the twelve rules, and each ' +
    'has a report that waits to be written. "Kept" is the heap after a forced collection. A look-up asks for one of ' +
    '250 names, spread over the inventory.',
  programs: [],

  async run({ tls, share }) {
    const many = Math.max(MANY * share, 2 * FEW);
    const audits = await inTurn([many / 10, many], (pods) => audited(tls, pods));
    const inventories = await inTurn([FEW, many], (pods) => inventoried(tls, pods));
    const nanos = await lookUpNanos(tls, [FEW, many]);
    const growth = ([small, large]: Weight[], field: keyof Weight): number =>
      (large?.[field] ?? NaN) - (small?.[field] ?? NaN);
    return {
      tables: [
        [
          ['Pods audited', 'Seconds', 'Kept MiB', 'Peak MiB'],
          ...audits.map((each) => [count(each.pods), figure(each.figure), figure(each.keptMiB), figure(each.peakMiB)]),
        ],
        [
          ['Pods in the inventory', 'JSON MiB', 'Kept MiB', 'Look-up, ns'],
          ...inventories.map((each, index) => [
            count(each.pods),
            figure(each.figure),
            figure(each.keptMiB),
            figure(nanos[index] ?? NaN),
          ]),
        ],
      ],
      targets: [
        {
          what: "The audit's index, for each 1,000 Pods",
          value: (growth(audits, 'keptMiB') * 1000) / growth(audits, 'pods'),
          bound: 'at most',
          limit: 1,
          unit: 'MiB',
        },
        {
          what: "The inventory's memory ÷ its JSON",
          value: growth(inventories, 'keptMiB') / growth(inventories, 'figure'),
          bound: 'at most',
          limit: 3,
          unit: '×',
        },
        {
          what: `A look-up among ${count(many)} ÷ among ${FEW}`,
          value: (nanos[1] ?? NaN) / (nanos[0] ?? NaN),
          bound: 'at most about',
          limit: 1,
          unit: '×',
        },
      ],
    };
  },
};
