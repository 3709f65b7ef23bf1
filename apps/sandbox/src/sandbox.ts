import { messageOf } from '@usher/basics';
import type { Incoming } from '@usher/bus';
import { wasmPoliciesOf, type WasmAnswer } from '@usher/dialects/kubewarden';
import { fleetFlags, joinFleet, SANDBOX_CALL, type FleetOptions, type SandboxRequest } from '@usher/fleet';
import { openCluster } from '@usher/kube';
import { formatProblem, isError } from '@usher/manifests';
import {
  clusterFlags,
  clusterObjectsFlag,
  CommandError,
  parseCount,
  traced,
  type ClusterOptions,
  type Service,
  type ServiceContext,
  type ServiceDefinition,
} from '@usher/service';
import { readClusterObjects } from '@usher/sources';
import {
  createWasmRunner,
  DEFAULT_MAX_QUEUED,
  liveClusterReader,
  objectsClusterReader,
  type ClusterReader,
  type LoadedPolicies,
} from '@usher/wasm';
import type { Command } from 'commander';
import { sandboxMetrics } from './metrics.ts';

export interface SandboxOptions extends FleetOptions, ClusterOptions {
  wasmWorkers?: number;
  wasmQueue: number;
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
  flags: [fleetFlags, clusterFlags, clusterObjectsFlag, sandboxFlags],
  create,
};

async function create(context: ServiceContext, options: SandboxOptions): Promise<Service> {
  const { log, registry } = context;
  const client = await openCluster(options).catch(refuseToStart);
  const runner = createWasmRunner({
    maxWorkers: options.wasmWorkers,
    maxQueued: options.wasmQueue,
    cluster: client ? liveClusterReader(client) : await readerOfFile(options.clusterObjects),
    log: (policy, { level, message }) => log[level]({ policy, guest: message }, 'a Wasm policy logs'),
  });
  const count = sandboxMetrics(registry, runner);

  const member = joinFleet<LoadedPolicies>(context, options, ['serves-calls', 'needs-modules'], {
    compile: ({ configuration, modules }) => runner.load(wasmPoliciesOf(configuration), modules),
    dispose: (policies) => policies.dispose(),
    activated(_policies, { configuration }) {
      const readers = wasmPoliciesOf(configuration).filter(({ spec }) => spec.contextAwareResources?.length);
      if (client || options.clusterObjects || readers.length === 0) return;
      log.warn(
        { policies: readers.map(({ metadata }) => metadata.name) },
        'context-aware Wasm policies have no cluster to read',
      );
    },
  });

  const answer = ({ version, ...call }: SandboxRequest, { headers, signal }: Incoming): Promise<WasmAnswer> =>
    traced('run guest', { parent: headers, kind: 'server', attributes: { 'usher.policy': call.policy } }, () =>
      count(member.use(version, (policies) => policies.call(call, { signal }))),
    );

  member.serve(SANDBOX_CALL, answer);
  return {
    start: () => member.start(),
    unready: () => member.unready(),
    async stop() {
      await member.stop();
      await client?.close();
    },
  };
}

async function readerOfFile(file: string | undefined): Promise<ClusterReader | undefined> {
  if (!file) return undefined;
  const { objects, problems } = await readClusterObjects(file).catch(refuseToStart);
  if (problems.some(isError)) throw new CommandError(problems.map(formatProblem).join('\n'), 1);
  return objectsClusterReader(objects);
}

function refuseToStart(error: unknown): never {
  throw new CommandError(messageOf(error), 2, { cause: error });
}
