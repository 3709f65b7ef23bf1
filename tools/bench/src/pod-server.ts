// A stand-in for kube-apiserver that holds any number of Pods, made as they are asked for. Storing 25,000 in a real
// one would take minutes, and what is measured is the client.
import { join } from 'node:path';
import { fixture, scratch, startTlsServer, type Certificates } from '@usher/testing';
import { range } from './numbers.ts';

const [GOOD, BAD] = (['allowed', 'denied'] as const).map(
  (which) => JSON.parse(fixture(`pod-${which}.json`)).request.object,
);

export const isBad = (index: number): boolean => index % 10 === 0;
export const placeOf = (index: number): { name: string; namespace: string } => ({
  name: `checkout-${index}`,
  namespace: `team-${index % 50}`,
});
const uidOf = (index: number): string => `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;

export function podAt(index: number): { metadata: object } {
  const pod = isBad(index) ? BAD : GOOD;
  return {
    ...pod,
    metadata: { ...pod.metadata, ...placeOf(index), uid: uidOf(index), resourceVersion: `${index + 1}` },
  };
}

/** Out of date, so that each also waits to be written. */
const reportAt = (index: number): object => ({
  metadata: {
    name: `usher-${uidOf(index)}`,
    namespace: placeOf(index).namespace,
    resourceVersion: `${index + 1}`,
    labels: { 'app.kubernetes.io/managed-by': 'usher' },
  },
  scope: { apiVersion: 'v1', kind: 'Pod', ...placeOf(index), uid: uidOf(index) },
});

const served = (...all: [name: string, kind: string][]): object => ({
  resources: all.map(([name, kind]) => ({ name, kind, namespaced: true, verbs: ['create', 'get', 'list', 'watch'] })),
});

const DISCOVERY: Record<string, object> = {
  '/api/v1': served(['pods', 'Pod']),
  '/apis/wgpolicyk8s.io/v1alpha2': served(
    ['policyreports', 'PolicyReport'],
    ['clusterpolicyreports', 'ClusterPolicyReport'],
  ),
};

export async function startPodServer(
  tls: Certificates,
  pods: number,
): Promise<{ kubeconfig: string; stop(): Promise<void> }> {
  const { url, stop } = await startTlsServer(tls, (body, request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'https://127.0.0.1');
    if (query.has('watch')) return void setTimeout(() => response.end(), 20_000).unref();
    if (body) return body;
    const [, index] = /\/pods\/checkout-(\d+)$/.exec(pathname) ?? [];
    if (index) return podAt(Number(index));
    const [, namespace] = /\/namespaces\/([^/]+)$/.exec(pathname) ?? [];
    if (namespace || pathname.includes('/leases/')) return { metadata: { name: pathname.split('/').at(-1) } };

    const itemAt = pathname.endsWith('/pods') ? podAt : pathname.endsWith('/policyreports') ? reportAt : undefined;
    const start = Number(query.get('continue'));
    const end = itemAt ? Math.min(start + Number(query.get('limit')), pods) : 0;
    const metadata = { resourceVersion: `${pods}`, ...(itemAt && end < pods && { continue: `${end}` }) };
    const items = range(end - start).map((offset) => itemAt?.(start + offset));
    return DISCOVERY[pathname] ?? { apiVersion: 'v1', kind: 'PodList', metadata, items };
  });
  const config = {
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server: url, 'certificate-authority': tls.files.ca } }],
    users: [{ name: 'a', user: {} }],
  };
  return { kubeconfig: join(scratch({ kubeconfig: JSON.stringify(config) }), 'kubeconfig'), stop };
}
