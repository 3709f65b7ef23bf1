import { objectsView, type ClusterView } from '@usher/api';
import { liveView, openCluster, type ApiClient } from '@usher/kube';
import { formatProblem, isError } from '@usher/manifests';
import { CommandError, type ClusterOptions } from '@usher/service';
import { readClusterObjects } from '@usher/sources';
import type { Logger } from 'pino';

export interface ClusterAccess {
  readonly client: ApiClient | undefined;
  readonly view: ClusterView;
  /** False when namespaces have nothing but their names. */
  readonly knowsNamespaces: boolean;
  close(): Promise<void>;
}

/** Readiness never waits for the cluster: kube-apiserver may be asking Usher about that very read. */
export async function accessCluster(options: ClusterOptions, log: Logger): Promise<ClusterAccess> {
  const { objects = [], problems = [] } = options.clusterObjects
    ? await readClusterObjects(options.clusterObjects)
    : {};
  if (problems.some(isError)) throw new CommandError(problems.map(formatProblem).join('\n'), 1);
  const client = await openCluster(options);
  const live = client && liveView(client, (error) => log.warn({ cause: error.message }, 'cannot follow the cluster'));
  return {
    client,
    view: objectsView(objects, live),
    knowsNamespaces: client !== undefined || objects.some(({ kind }) => kind === 'Namespace'),
    async close() {
      await live?.stop();
      await client?.close();
    },
  };
}
