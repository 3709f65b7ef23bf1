import type { KubeObject } from '@usher/api';
import { messageOf } from '@usher/basics';
import {
  needsCluster,
  repositoryDemands,
  resolveParameters,
  type Demand,
  type StoredKind,
} from '@usher/dialects/kubernetes';
import { DEFINITIONS, type ApiClient } from '@usher/kube';
import type { Configuration } from '@usher/manifests';
import { builtInResource, groupVersion } from '@usher/objects';

async function readStored(client: ApiClient, { paramKind }: Demand): Promise<StoredKind | undefined> {
  const { group, version } = groupVersion(paramKind.apiVersion);
  const resources = await client.resources(group, version);
  const served = resources.find(({ kind, name }) => kind === paramKind.kind && !name.includes('/'));
  if (!served) return undefined;
  const [objects, definition] = await Promise.all([
    client.list({ group, version, resource: served.name }).then(
      ({ items }) => items,
      (error: unknown) => `Usher cannot read the parameters: ${messageOf(error)}`,
    ),
    builtInResource(group, paramKind.kind) ? undefined : client.get(DEFINITIONS, `${served.name}.${group}`),
  ]);
  return { namespaced: served.namespaced, definition, objects };
}

/** Adds what a watcher would: the parameters of a repository's policies. `files` has the repository's objects last. */
export async function withParameters(
  configuration: Configuration,
  files: readonly KubeObject[],
  client: ApiClient | undefined,
): Promise<Configuration> {
  const found = await Promise.all(
    [...repositoryDemands(configuration).values()].map(async (demand) => {
      const stored = client && needsCluster(demand, files) ? await readStored(client, demand) : undefined;
      return resolveParameters(demand, files, stored) ?? [];
    }),
  );
  return found.length > 0 ? { ...configuration, parameters: found.flat() } : configuration;
}
