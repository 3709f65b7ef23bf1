import type { Incoming } from '@usher/bus';
import { readsOf } from '@usher/dialects';
import { wasmPoliciesOf, type WasmAnswer } from '@usher/dialects/kubewarden';
import { fleetFlags, joinFleet, SANDBOX_CALL, type FleetOptions, type SandboxRequest } from '@usher/fleet';
import {
  accessCluster,
  clusterFlags,
  clusterObjectsFlag,
  inventoryFlags,
  parseCount,
  traced,
  type ClusterAccessOptions,
  type Service,
  type ServiceContext,
  type ServiceDefinition,
} from '@usher/service';
import { clusterReader, createWasmRunner, DEFAULT_MAX_QUEUED, type LoadedPolicies } from '@usher/wasm';
import type { Command } from 'commander';
import { sandboxMetrics } from './metrics.ts';

export interface SandboxOptions extends FleetOptions, ClusterAccessOptions {
  wasmWorkers?: number;
  wasmQueue: number;
}

interface Loaded {
  readonly policies: LoadedPolicies;
  /** Lets go of the kinds that they look up. */
  release(): void;
}

function sandboxFlags(command: Command): void {
  command
    .option(
      '--wasm-workers <count>',
      'the most threads that run Wasm policies (default: the cores, from 4 to 16)',
      parseCount,
    )
    .option('--wasm-queue <count>', 'the most Wasm calls that wait for a thread', parseCount, DEFAULT_MAX_QUEUED);
}

export const sandbox: ServiceDefinition<SandboxOptions> = {
  role: 'sandbox',
  flags: [fleetFlags, clusterFlags, clusterObjectsFlag, inventoryFlags, sandboxFlags],
  create,
};

async function create(context: ServiceContext, options: SandboxOptions): Promise<Service> {
  const { log, registry } = context;
  const cluster = await accessCluster(context, options);
  const runner = createWasmRunner({
    maxWorkers: options.wasmWorkers,
    maxQueued: options.wasmQueue,
    cluster: clusterReader(cluster.inventory, cluster.client, cluster.uncached),
    log: (policy, { level, message }) => log[level]({ policy, guest: message }, 'a Wasm policy logs'),
  });
  const count = sandboxMetrics(registry, runner);

  const member = joinFleet<Loaded>(context, options, ['serves-calls', 'needs-modules', 'tries-candidates'], {
    compile: async ({ configuration, modules }) => ({
      policies: await runner.load(wasmPoliciesOf(configuration), modules),
      release: await cluster.hold(readsOf(configuration, 'sandbox')),
    }),
    dispose({ policies, release }) {
      release();
      return policies.dispose();
    },
  });

  const answer = ({ version, ...call }: SandboxRequest, { headers, signal }: Incoming): Promise<WasmAnswer> =>
    traced('run guest', { parent: headers, kind: 'server', attributes: { 'usher.policy': call.policy } }, () =>
      count(member.use(version, ({ policies }) => policies.call(call, { signal }))),
    );

  member.serve(SANDBOX_CALL, answer);
  return {
    start: () => member.start(),
    unready: () => member.unready(),
    async stop() {
      await member.stop();
      await cluster.close();
    },
  };
}
