// The objects of a made-up cluster, some of which break the example policies.
import type { KubeObject } from '@usher/api';

interface Workload {
  namespace: string;
  name: string;
  tag?: string;
  replicas?: number;
  hasTeam?: false;
  pod?: object;
  container?: object;
}

const WORKLOADS: Workload[] = [
  { namespace: 'shop', name: 'storefront', replicas: 12 },
  { namespace: 'shop', name: 'cart' },
  { namespace: 'shop', name: 'recommender', tag: 'latest', hasTeam: false },
  { namespace: 'payments', name: 'ledger' },
  { namespace: 'payments', name: 'gateway', replicas: 16 },
  { namespace: 'search', name: 'indexer', replicas: 40 },
  { namespace: 'search', name: 'query' },
  { namespace: 'monitoring', name: 'node-agent', pod: { hostPID: true } },
  { namespace: 'monitoring', name: 'dashboards' },
  {
    namespace: 'ci',
    name: 'builder',
    tag: 'latest',
    hasTeam: false,
    container: { securityContext: { privileged: true } },
    pod: { volumes: [{ name: 'cache', hostPath: { path: '/var/cache' } }] },
  },
];

const HAS_PROFILE = { securityContext: { seccompProfile: { type: 'RuntimeDefault' } } };

function objectsOf({ namespace, name, tag = '2.4.1', replicas = 2, hasTeam, pod, container }: Workload): KubeObject[] {
  const labels = { app: name, ...(hasTeam !== false && { team: namespace }) };
  const containers = [{ name, image: `registry.example.com/${name}:${tag}`, ...container }];
  const spec = { containers, ...(namespace !== 'search' && HAS_PROFILE), ...pod };
  const template = { metadata: { labels }, spec };
  const pods = Array.from({ length: Math.min(replicas, 4) }, (_, index) => {
    return { apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name: `${name}-${index}`, labels }, spec };
  });
  const metadata = { namespace, name, labels };
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
  return [deployment, ...pods] as KubeObject[];
}

export const OBJECTS: readonly KubeObject[] = WORKLOADS.flatMap(objectsOf);
