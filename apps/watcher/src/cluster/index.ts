import { setTimeout as sleep } from 'node:timers/promises';
import type { Origins, Publisher } from '@usher/fleet';
import { openCluster, type ApiClient } from '@usher/kube';
import { formatProblem, isError } from '@usher/manifests';
import { CommandError, type ConfigurationOptions, type ServiceContext } from '@usher/service';
import { readClusterObjects } from '@usher/sources';
import type { Command } from 'commander';
import { Gauge } from 'prom-client';
import { ApiTierSource } from './api-tier.ts';
import { ParameterSource } from './parameters.ts';
import { watchRegistration, type KeepingOptions } from './registration.ts';

export type ClusterWatchOptions = KeepingOptions & Pick<ConfigurationOptions, 'policies'> & { apiPolicies?: boolean };

/** A first version without the tier refuses requests, so it is worth a short wait. The files must not wait long. */
const FIRST_TIER_WAIT_MS = 5000;

export function clusterWatchFlags(command: Command): void {
  command.option('--api-policies', "run the cluster's own admission policies after the static ones");
}

/** What a watcher follows in a cluster: its policies, a repository's parameters, and Usher's registration. */
export interface ClusterWatch {
  /** Never rejects, and never waits long for the cluster. */
  start(): Promise<void>;
  gaps(): Origins['gaps'];
  stop(): Promise<void>;
}

export async function openClusterWatch(
  context: ServiceContext,
  options: ClusterWatchOptions,
  publisher: Publisher,
): Promise<ClusterWatch> {
  const client = await openCluster(options);
  if (!client && options.apiPolicies) throw new CommandError('--api-policies needs --kubeconfig or --in-cluster');
  const parameters = await followParameters(context, options, client, publisher);
  const registration = watchRegistration(context, client, options, publisher);
  const source =
    client && options.apiPolicies
      ? new ApiTierSource(client, context.log, (tier) => publisher.offerApiTier(tier))
      : undefined;
  if (source) reportSync(context, source);

  return {
    async start() {
      if (source) await Promise.race([source.start(), sleep(FIRST_TIER_WAIT_MS, undefined, { ref: false })]);
    },
    gaps: registration.gaps,
    async stop() {
      await Promise.all([registration.stop(), source?.stop(), parameters?.stop()]);
      await client?.close();
    },
  };
}

async function followParameters(
  { health }: ServiceContext,
  { policies, clusterObjects }: ClusterWatchOptions,
  client: ApiClient | undefined,
  publisher: Pick<Publisher, 'offerParameters'>,
): Promise<ParameterSource | undefined> {
  if (!policies || !(client || clusterObjects)) return undefined;
  const { objects = [], problems = [] } = clusterObjects ? await readClusterObjects(clusterObjects) : {};
  if (problems.some(isError)) throw new CommandError(problems.map(formatProblem).join('\n'), 1);
  const offer = (): void => publisher.offerParameters((...given) => source.lookUp(...given));
  const source = new ParameterSource(client, objects, offer);
  health.watch('parameters', () => source.problems());
  offer();
  return source;
}

function reportSync({ id, registry }: ServiceContext, source: ApiTierSource): void {
  const synced = new Gauge({
    name: 'usher_api_policies_synced',
    help: "Whether the watcher has loaded the cluster's policies and parameters, and is following them.",
    labelNames: ['member'],
    registers: [registry],
    collect: () => void synced.set({ member: id }, Number(source.synced)),
  });
}
