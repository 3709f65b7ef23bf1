// Webhooks on a real kube-apiserver record what each stage is shown, and real controllers create the workloads' Pods.
import { makeCertificates, program, start, startApiServer, startTlsServer, until, whileRunning } from '@usher/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { SPARSE_OBJECTS } from './test-support/sparse-objects.ts';
import { asStored, atMutatingStage, atValidatingStage } from './stages.ts';
import * as standIn from './stand-ins.ts';
import { podOf } from './workload-pod.ts';

const SIDECAR = { name: 'injected', image: 'proxy', resources: { limits: { cpu: 0.5 } } };
const seen = [];
let server, recorder, controllers;

const pathOf = ({ apiVersion, kind, metadata: { namespace } }) =>
  `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}s`;

async function send(path, body, method = 'POST') {
  const answer = await server.call(path, { body, method });
  expect(answer.status, answer.text).toBeLessThan(300);
  return answer.body;
}

/** Puts Usher's stand-ins in the place of the values that the cluster chose. */
function withStandIns(object) {
  const { managedFields: _, ...metadata } = object.metadata;
  let text = JSON.stringify({ ...object, metadata })
    .replaceAll(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, standIn.UID)
    .replaceAll(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, standIn.TIMESTAMP)
    .replaceAll(/10\.96\.\d+\.\d+/g, standIn.CLUSTER_IP)
    .replaceAll(/(?<=kube-api-access-)\w{5}/g, standIn.GENERATED_SUFFIX)
    .replaceAll(/(?<="cron-)\d+/g, '00000000')
    .replaceAll(/(?<="nodePort":)\d+/g, String(standIn.FIRST_NODE_PORT))
    .replaceAll(/(?<="healthCheckNodePort":)\d+/g, String(standIn.FIRST_NODE_PORT + 1));
  const hash = (metadata.labels?.['pod-template-hash'] ?? metadata.labels?.['controller-revision-hash'])
    ?.split('-')
    .pop();
  if (hash) text = text.replaceAll(hash, standIn.REVISION_HASH);
  const result = JSON.parse(text);
  if (metadata.name?.length === metadata.generateName?.length + 5) {
    result.metadata.name = result.metadata.generateName + standIn.GENERATED_SUFFIX;
  }
  return result;
}

function shown(stage, { kind, metadata }, operation = 'CREATE') {
  const found = seen.find(
    (each) =>
      each.stage === stage && each.operation === operation && each.kind.kind === kind && each.name === metadata.name,
  );
  return withStandIns(found.object);
}

beforeAll(async () => {
  const tls = await makeCertificates();
  recorder = await startTlsServer(tls, (body, { url }) => {
    const { request, ...type } = JSON.parse(body);
    const stage = url.slice(1).split('?')[0];
    seen.push({ stage, ...request });
    const patch = btoa(JSON.stringify([{ op: 'add', path: '/spec/containers/-', value: SIDECAR }]));
    const injects = stage === 'Mutating' && request.name === 'injected';
    return {
      ...type,
      response: { uid: request.uid, allowed: true, ...(injects && { patch, patchType: 'JSONPatch' }) },
    };
  });
  server = await startApiServer({ serviceAccounts: true });
  await send('/api/v1/namespaces/default/serviceaccounts', { metadata: { name: 'default' } });
  for (const stage of ['Mutating', 'Validating']) {
    const webhook = {
      name: 'record.example.com',
      clientConfig: { url: `${recorder.url}/${stage}`, caBundle: btoa(tls.ca) },
      rules: [{ apiGroups: ['', 'apps', 'batch'], apiVersions: ['*'], operations: ['*'], resources: ['*'] }],
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      timeoutSeconds: 30,
    };
    const path = `/apis/admissionregistration.k8s.io/v1/${stage.toLowerCase()}webhookconfigurations`;
    await send(path, { metadata: { name: 'record' }, webhooks: [webhook] });
  }
  await until(async () => {
    await send('/api/v1/namespaces/default/configmaps?dryRun=All', { metadata: { name: 'probe' } });
    return seen.some(({ stage }) => stage === 'Mutating') && seen.some(({ stage }) => stage === 'Validating');
  });
  await until(
    async () => (await server.call('/apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical')).status === 200,
  );
  for (const object of SPARSE_OBJECTS) await send(pathOf(object), object);
});

afterAll(() => Promise.all([controllers?.stop(), server?.stop(), recorder?.stop()]));

const cases = SPARSE_OBJECTS.map((object) => [`${object.kind} ${object.metadata.name}`, object] as const);

describe('what a policy is shown', () => {
  it.each(cases)('on the creation of %s', (_, object) => {
    expect.soft(atMutatingStage(object)).toEqual(shown('Mutating', object));
    expect(atValidatingStage(atMutatingStage(object))).toEqual(shown('Validating', object));
  });

  it('after a mutation', async () => {
    const pod = { ...SPARSE_OBJECTS[0], metadata: { name: 'injected', namespace: 'default' } };
    await send(pathOf(pod), pod);
    const mutated = atMutatingStage(pod);
    mutated.spec['containers'].push(SIDECAR);
    expect(atValidatingStage(mutated)).toEqual(shown('Validating', pod));
  });

  it.each([
    ['recreate', { replicas: 3 }],
    ['balancer', { sessionAffinity: 'ClientIP' }],
  ])('on an update of %s', async (name, change) => {
    const before = SPARSE_OBJECTS.find(({ metadata }) => metadata.name === name);
    const after = { ...before, spec: { ...before['spec'], ...change } };
    await send(`${pathOf(after)}/${name}?dryRun=All`, after, 'PUT');
    const real = shown('Validating', after, 'UPDATE');
    delete real.metadata.resourceVersion;
    const old = asStored(before);
    expect(atValidatingStage(atMutatingStage(after, { old }), { old })).toEqual(real);
  });

  it('for a custom resource', async () => {
    const item = { type: 'object', properties: { weight: { type: 'integer', default: 1 } } };
    const properties = {
      size: { type: 'string', default: 'small' },
      note: { type: 'string' },
      kept: { type: 'string', nullable: true, default: 'x' },
      nested: { ...item, default: {} },
      list: { type: 'array', items: item },
      map: { type: 'object', additionalProperties: item },
    };
    const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
    const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } };
    await send('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: 'widgets.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Cluster',
        names: { kind: 'Widget', plural: 'widgets' },
        versions: [version],
      },
    });
    const spec = { size: null, note: null, kept: null, list: [{}], map: { a: {} } };
    const widget = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'w' }, spec };
    const stored = await until(() => send(pathOf(widget), widget));
    delete stored.metadata.resourceVersion;
    expect(atValidatingStage(atMutatingStage(widget, { version }), { version })).toEqual(withStandIns(stored));
  });
});

describe('the Pod of a workload', () => {
  beforeAll(async () => {
    const node = { metadata: { name: standIn.NODE_NAME } };
    await send('/api/v1/nodes', node);
    // A new node is tainted as not ready, which keeps DaemonSets away.
    await send(`/api/v1/nodes/${standIn.NODE_NAME}`, node, 'PUT');
    controllers = start(program('kube-controller-manager'), [
      `--kubeconfig=${server.kubeconfig}`,
      '--controllers=deployment,replicaset,statefulset,daemonset,job,cronjob,replicationcontroller',
      '--use-service-account-credentials',
      '--leader-elect=false',
      '--secure-port=0',
    ]);
  });

  it.each(cases.filter(([, object]) => podOf(object)))('%s', async (_, workload) => {
    const owned = new RegExp(`^${workload.metadata.name}(-\\w+)?$`);
    const isPod = ({ stage, kind, object }) =>
      stage === 'Validating' && kind.kind === 'Pod' && owned.test(object?.metadata.ownerReferences?.[0].name);
    // A CronJob starts at the next full minute.
    const real = await whileRunning(controllers, () => seen.find(isPod), 120_000);

    const { pod, userInfo } = podOf(atValidatingStage(atMutatingStage(workload)));
    expect(atValidatingStage(atMutatingStage(pod))).toEqual(withStandIns(real.object));
    expect(real.userInfo).toMatchObject(userInfo);
  });
});
