// kube-apiserver runs the same policies itself, so each answer has a judge.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  documents,
  podRequest,
  replaceFile,
  runUsher,
  scratch,
  sharedApiServer,
  startTlsServer,
  makeCertificates,
  startUsher,
  stopAll,
  until,
  type ApiClient,
  type Usher,
} from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { boundPolicy, rule } from './test-support/cluster.ts';

const GROUP = 'parameters.example.com';
const QUOTA = { apiVersion: `${GROUP}/v1`, kind: 'Quota' };
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const CASE = `${GROUP}/case`;

const fields = { word: { type: 'string', default: 'defaulted' } };
const DEFINITION = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `quotas.${GROUP}` },
  spec: {
    group: GROUP,
    scope: 'Cluster',
    names: { kind: 'Quota', plural: 'quotas' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: {
            type: 'object',
            properties: { data: { type: 'object', default: {}, properties: fields } },
          },
        },
      },
    ],
  },
};

const TOKEN = 'a-token-for-this-test-only-0123456789';
const TOKEN_FILE = join(scratch({ token: TOKEN }), 'token');

let api: ApiClient;
let usher: Usher;
let [one, two, empty, folder] = ['', '', '', ''];

const word = (name: string, namespace: string, text: string, labels = {}) => ({
  ...CONFIG_MAP,
  metadata: { name, namespace, labels },
  data: { word: text },
});

/** It warns with each parameter's word, for Pods with its label. */
function saying(name: string, paramKind: object, reference: object) {
  const message = "string(params.data.word) + (has(params.extra) ? ' unpruned' : '')";
  return boundPolicy(
    `${name}.${GROUP}`,
    rule('', ['pods']),
    { paramKind, validations: [{ expression: 'false', messageExpression: message }] },
    {
      validationActions: ['Warn'],
      paramRef: { parameterNotFoundAction: 'Deny', ...reference },
      matchResources: { objectSelector: { matchLabels: { [CASE]: name } } },
    },
  );
}

const podFor = (name: string, namespace: string) =>
  podRequest({ metadata: { name: 'web', namespace, labels: { [CASE]: name } } }, { namespace });

async function byServer(name: string, namespace: string): Promise<string[] | string> {
  const { status, body, headers } = await api.call(`/api/v1/namespaces/${namespace}/pods?dryRun=All`, {
    body: podFor(name, namespace).object,
  });
  return status === 201
    ? [headers.warning ?? []]
        .flat()
        .map((each) => JSON.parse(each.slice('299 - '.length)))
        .sort()
    : body.message.replace('pods "web" is forbidden: ', '');
}

async function byUsher(name: string, namespace: string, server = usher): Promise<string[] | string> {
  const { allowed, status, warnings = [] } = (await server.review('/validate', podFor(name, namespace))).body.response;
  return allowed ? warnings.sort() : status.message;
}

const endings = (answer: string[] | string) => [answer].flat().map((each) => each.split(': ').at(-1));

async function expectAgreement(name: string, namespace: string, wanted: string[]): Promise<void> {
  for (const judge of [byServer, byUsher]) {
    await expect.poll(async () => endings(await judge(name, namespace)), { timeout: 60_000 }).toEqual(wanted);
  }
  expect(await byUsher(name, namespace)).toEqual(await byServer(name, namespace));
}

const operate = (...words: string[]) => runUsher([...words, '--url', usher.url, '--token-file', TOKEN_FILE]);
const version = async (): Promise<string> =>
  (await usher.call('/fleet', { headers: { authorization: `Bearer ${TOKEN}` } })).body.version;

beforeAll(async () => {
  api = await sharedApiServer();
  [one, two, empty] = await Promise.all([api.newNamespace(), api.newNamespace(), api.newNamespace()]);
  const policies = [
    saying('name', CONFIG_MAP, { name: 'filed', namespace: one }),
    saying('stored', CONFIG_MAP, { name: 'stored', namespace: one }),
    saying('selector', CONFIG_MAP, { selector: { matchLabels: { chosen: 'yes' } }, namespace: one }),
    saying('each', CONFIG_MAP, { name: 'own' }),
    saying('optional', CONFIG_MAP, { name: 'own', parameterNotFoundAction: 'Allow' }),
    saying('custom', QUOTA, { name: 'bare' }),
    saying('scoped', QUOTA, { name: 'bare', namespace: one }),
  ].flat();
  const filed = word('filed', one, 'first', { chosen: 'yes' });
  const others = [word('own', one, 'ones'), { ...QUOTA, metadata: { name: 'bare' }, extra: true }];
  folder = scratch({ 'policies.yaml': documents(...policies, ...others), 'filed.yaml': documents(filed) });

  // The definition is only in the cluster, and so are two parameters.
  await api.apply(DEFINITION, word('stored', one, 'kept', { chosen: 'yes' }), word('own', two, 'twos'));
  await until(async () => (await api.call(`/apis/${GROUP}/v1`)).status === 200);
  await until(() => api.apply(filed, ...others).then(() => true));
  await api.apply(...policies);
  usher = await startUsher([
    'serve',
    '--policies',
    folder,
    '--kubeconfig',
    api.kubeconfig,
    '--operator-token-file',
    TOKEN_FILE,
  ]);
}, 300_000);

afterAll(stopAll);

const NOT_FOUND = 'no params found for policy binding with `Deny` parameterNotFoundAction';

test('by name, by selector, for each namespace and missing', async () => {
  await expectAgreement('name', two, ['first']);
  await expectAgreement('stored', two, ['kept']);
  await expectAgreement('selector', two, ['first', 'kept']);
  await expectAgreement('each', one, ['ones']);
  await expectAgreement('each', two, ['twos']);
  await expectAgreement('each', empty, [NOT_FOUND]);
  await expectAgreement('optional', two, ['twos']);
  await expectAgreement('optional', empty, []);
});

test("a custom one is pruned and defaulted by the cluster's definition, and has its scope", async () => {
  await expectAgreement('custom', one, ['defaulted']);
  await expectAgreement('scoped', one, ['paramRef.namespace must not be provided for a cluster-scoped `paramKind`']);
}, 150_000);

test('check reads them from the cluster', async () => {
  const input = documents(podFor('selector', two).object, podFor('custom', two).object);
  const { stdout } = await runUsher(
    ['check', '--policies', folder, '--kubeconfig', api.kubeconfig, '-o', 'json', '-'],
    { input },
  );
  expect(JSON.parse(stdout).results.map(({ warnings }) => endings(warnings))).toEqual([
    ['first', 'kept'],
    ['defaulted'],
  ]);
});

test('a change in a file or in the cluster is a new version, and the file counts first', async () => {
  const versions = [await version()];
  const edited = word('filed', one, 'second', { chosen: 'yes' });
  replaceFile(join(folder, 'filed.yaml'), documents(edited));
  await until(async () => endings(await byUsher('name', two))[0] === 'second');
  expect(endings(await byServer('name', two))).toEqual(['first']);
  await api.apply(edited);
  await expectAgreement('name', two, ['second']);
  await until(async () => (await version()) !== versions[0]);
  versions.push(await version());

  await api.apply(word('stored', one, 'changed'));
  await expectAgreement('stored', two, ['changed']);
  await expectAgreement('selector', two, ['second']);
  await until(async () => !versions.includes(await version()));

  await api.call(`/api/v1/namespaces/${two}/configmaps/own`, { method: 'DELETE' });
  await expectAgreement('each', two, [NOT_FOUND]);
});

test("a rollback is of the files alone, and the cluster's next change does not undo it", async () => {
  const [earlier, filed] = [await version(), await byUsher('name', two)];
  const text = readFileSync(join(folder, 'filed.yaml'));
  replaceFile(join(folder, 'filed.yaml'), documents(word('filed', one, 'mistake')));
  await until(async () => endings(await byUsher('name', two))[0] === 'mistake');
  await api.apply(word('stored', one, 'later'));
  await expectAgreement('stored', two, ['later']);

  expect(await operate('activate', earlier)).toMatchObject({ code: 0 });
  expect([await byUsher('name', two), endings(await byUsher('stored', two))]).toEqual([filed, ['later']]);
  await api.apply(word('stored', one, 'latest'));
  await expectAgreement('stored', two, ['latest']);
  expect(await byUsher('name', two)).toEqual(filed);
  replaceFile(join(folder, 'filed.yaml'), text);
});

test('a restart without the cluster keeps what the state directory has, and never takes unknown for missing', async () => {
  const tls = await makeCertificates();
  await using away = await startTlsServer(tls, (_body, _request, response) => void response.writeHead(503).end());
  const kubeconfig = {
    'current-context': 'away',
    clusters: [{ name: 'away', cluster: { server: away.url, 'certificate-authority': tls.files.ca } }],
    contexts: [{ name: 'away', context: { cluster: 'away' } }],
  };
  const root = scratch({ kubeconfig: JSON.stringify(kubeconfig) });
  const serve = (...flags: string[]) => startUsher(['serve', '--policies', folder, ...flags]);

  const before = await serve('--kubeconfig', api.kubeconfig, '--state-dir', join(root, 'state'));
  const known = await byUsher('stored', two, before);
  expect(known).toEqual(await byServer('stored', two));
  await before.stop('SIGTERM');
  const cutOff = ['--kubeconfig', join(root, 'kubeconfig')];
  const [after, fresh] = await Promise.all([serve(...cutOff, '--state-dir', join(root, 'state')), serve(...cutOff)]);
  expect(await byUsher('stored', two, after)).toEqual(known);
  expect(endings(await byUsher('custom', two, after))).toEqual(['defaulted']);
  await until(async () => (await after.call('/fleet')).body.problems.some(({ kind }) => kind === 'parameters'));

  expect(await byUsher('optional', empty, fresh)).toContain('Usher cannot read the parameters');
  expect(await byUsher('name', two, fresh)).toEqual(await byServer('name', two));
}, 120_000);
