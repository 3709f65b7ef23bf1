import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, POD_RULE, ROOT, run, scratch, type Certificates } from '@usher/testing';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import type { Load } from '../load.ts';
import { figure, inTurn, median, range } from '../numbers.ts';
import type { Section } from '../section.ts';
import { reviewLoad, serve, serveOnNats, type Served } from '../servers.ts';
import { memoryOf } from '../usage.ts';
import { reviewWithSpec } from '../workloads.ts';

const MORE_MODULES = 100;

async function buildExample(): Promise<Buffer> {
  const file = join(scratch(), 'policy.wasm');
  const compiler = join(ROOT, 'node_modules/assemblyscript/bin/asc.js');
  const config = join(ROOT, 'examples/wasm/asconfig.json');
  const { code, stderr } = await run(process.execPath, [compiler, '--config', config, '--outFile', file]);
  if (code !== 0) throw new Error(`examples/wasm does not build: ${stderr}`);
  return readFileSync(file);
}

/** With an empty custom section of that name, so that neither Usher nor V8 can share it with another copy. */
const distinctCopy = (module: Buffer, name: string): Buffer =>
  Buffer.concat([module, Buffer.from([0, name.length + 1, name.length]), Buffer.from(name)]);

function manifestsWith(module: Buffer, length: number): string {
  const names = range(length).map((index) => `drop-bpf-${index}`);
  const modules = scratch(Object.fromEntries(names.map((name) => [name, distinctCopy(module, name)])));
  const policy = (name: string): object => ({
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name },
    spec: {
      module: `file://${join(modules, name)}`,
      mutating: true,
      rules: [POD_RULE],
      settings: { required_drop_capabilities: ['BPF'] },
    },
  });
  return scratch(length > 0 ? { 'policies.yaml': documents(...names.map(policy)) } : {});
}

async function guestLoad(name: string, served: Served): Promise<Load> {
  const server = { ...served, route: '/mutate' };
  const containers = [{ name: 'tracer', securityContext: { capabilities: { add: ['BPF'] } } }];
  await reviewLoad(name, server, 'denied', reviewWithSpec({ containers }));
  return reviewLoad(name, server);
}

async function residentAtStart(tls: Certificates, manifests: string): Promise<number> {
  const { usher } = await serve(tls, manifests);
  const { residentMiB } = memoryOf(usher);
  await usher.stop();
  return residentMiB;
}

export const wasm: Section = {
  name: 'wasm',
  title: 'A Wasm policy',
  method:
    "The guest is `examples/wasm`, which parses the whole request. On NATS, CPU and memory are an evaluator's, " +
    "nats-server's and a sandbox's. The second table is `usher serve` just after its start.",
  programs: ['wrk', 'nats-server'],

  async run(bench) {
    const { tls } = bench;
    const module = await buildExample();
    const [none, one, many] = (await inTurn([0, 1, 1 + MORE_MODULES], async (length) => {
      const manifests = manifestsWith(module, length);
      return median(await inTurn(range(bench.rounds), () => residentAtStart(tls, manifests)));
    })) as [number, number, number];

    const manifests = manifestsWith(module, 1);
    const [onNats] = await serveOnNats(tls, manifests, ['evaluator', 'sandbox']);
    const all = await compare(
      [
        await reviewLoad('No policy', { ...(await serve(tls, manifestsWith(module, 0))), route: '/mutate' }),
        await guestLoad('In `usher serve`', await serve(tls, manifests)),
        await guestLoad('Across NATS', onNats as Served),
      ],
      { ...bench, warmUpSeconds: 2 * bench.warmUpSeconds },
    );
    const addedMs = (all[1].cpuMicros - all[0].cpuMicros) / 1000;
    return {
      tables: [
        [['Guest', ...FIGURES_HEAD], ...all.map(figuresRow)],
        [
          ['Loaded', 'Adds MiB'],
          ['The first policy, with its thread', figure(one - none)],
          [`Each further module of ${figure(module.length / 1024)} KiB`, figure((many - one) / MORE_MODULES)],
        ],
      ],
      targets: [{ what: 'CPU that a small Wasm guest adds', value: addedMs, bound: 'at most', limit: 1, unit: 'ms' }],
    };
  },
};
