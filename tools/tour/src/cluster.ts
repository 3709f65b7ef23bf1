// Stands in for kube-apiserver, as far as the audit and the check of coverage read one.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { KubeObject } from '@usher/api';
import { OBJECTS } from './workloads.ts';

const REGISTRATION = 'admissionregistration.k8s.io/v1';
const REPORTS = 'wgpolicyk8s.io/v1alpha2';

const KINDS = [
  { apiVersion: 'v1', kind: 'Pod', name: 'pods', namespaced: true },
  { apiVersion: 'v1', kind: 'Namespace', name: 'namespaces', namespaced: false },
  { apiVersion: 'apps/v1', kind: 'Deployment', name: 'deployments', namespaced: true },
  {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    name: 'customresourcedefinitions',
    namespaced: false,
  },
  { apiVersion: REPORTS, kind: 'PolicyReport', name: 'policyreports', namespaced: true },
  { apiVersion: REPORTS, kind: 'ClusterPolicyReport', name: 'clusterpolicyreports', namespaced: false },
  ...['Mutating', 'Validating'].map((half) => {
    const kind = `${half}WebhookConfiguration`;
    return { apiVersion: REGISTRATION, kind, name: `${kind.toLowerCase()}s`, namespaced: false };
  }),
];

const GROUPS = [...new Set(KINDS.flatMap(({ apiVersion }) => apiVersion.split('/').slice(0, -1)))];

/** Sends Usher everything. */
function registration(kind: string, route: string): object {
  const rules = [{ operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], scope: '*' }];
  const webhook = {
    name: `${route}.usher.example.com`,
    rules,
    failurePolicy: 'Fail',
    matchPolicy: 'Equivalent',
    timeoutSeconds: 30,
  };
  return {
    apiVersion: REGISTRATION,
    kind,
    metadata: { name: 'usher' },
    webhooks: [{ ...webhook, clientConfig: { url: `https://usher.example.com/${route}` } }],
  };
}

const namespace = (name = ''): object => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { 'kubernetes.io/metadata.name': name } },
});

const STORED = (
  [
    ...OBJECTS,
    ...[...new Set(OBJECTS.map(({ metadata }) => metadata.namespace))].map(namespace),
    registration('MutatingWebhookConfiguration', 'mutate'),
    registration('ValidatingWebhookConfiguration', 'validate'),
  ] as KubeObject[]
).map((each, index) => ({ ...each, metadata: { ...each.metadata, uid: `uid-${index}`, resourceVersion: '1' } }));

function read(path: string): object | undefined {
  if (path === '/apis') return { groups: GROUPS.map((name) => ({ name })) };
  const inGroup = KINDS.find(({ apiVersion }) => `/apis/${apiVersion}`.replace(/\/\w+$/, '') === path);
  if (inGroup) return { versions: [{ version: inGroup.apiVersion.split('/')[1] }] };
  const [, apiVersion, resource, name] = /^\/apis?\/((?:[^/]+\/)??v1\w*)(?:\/([^/]+))?(?:\/([^/]+))?$/.exec(path) ?? [];
  const kinds = KINDS.filter((each) => each.apiVersion === apiVersion);
  if (kinds.length > 0 && !resource)
    return { resources: kinds.map((each) => ({ ...each, verbs: ['create', 'get', 'list', 'watch'] })) };
  const kind = kinds.find((each) => each.name === resource)?.kind;
  // Whatever namespace a reader's own review names, it exists.
  if (name)
    return kind === 'Namespace'
      ? namespace(name)
      : STORED.find((each) => each.kind === kind && each.metadata.name === name);
  return kind === undefined
    ? kind
    : {
        apiVersion,
        kind: `${kind}List`,
        metadata: { resourceVersion: '1' },
        items: STORED.filter((each) => each.kind === kind),
      };
}

/** The auditor's Lease and reports are acknowledged, and not kept. */
const answer = async (request: IncomingMessage, path: string): Promise<unknown> =>
  request.method === 'GET' ? read(path) : json(request).catch(() => ({}));

/** Resolves to a kubeconfig for it. */
export async function startCluster(): Promise<object> {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://localhost');
    const body = await answer(request, pathname);
    response.writeHead(body ? 200 : 404, { 'content-type': 'application/json' });
    if (!body || !searchParams.has('watch'))
      return void response.end(JSON.stringify(body ?? { kind: 'Status', code: 404 }));
    // Nothing changes, and a watch that stays silent for long is taken to be broken.
    response.flushHeaders();
    setTimeout(() => response.end(), 15_000).unref();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  return {
    'current-context': 'tour',
    contexts: [{ name: 'tour', context: { cluster: 'tour' } }],
    clusters: [{ name: 'tour', cluster }],
  };
}
