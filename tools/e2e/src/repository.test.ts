import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  documents,
  makeCertificates,
  POD_RULE,
  podPolicy,
  podRequest,
  replaceFile,
  runUsher,
  scratch,
  startTlsServer,
  startUsher,
  stopAll,
  until,
  type Usher,
} from '@usher/testing';
import { afterEach, expect, test } from 'vitest';
import { boundPolicy, rule } from './test-support/cluster.ts';

afterEach(stopAll);

const POD = documents(podRequest().object);
const denyWith = (word: string) =>
  documents(...boundPolicy('p', POD_RULE, { validations: [{ expression: 'false', message: word }] }));

const SAYS_ITS_PARAMETER = documents(
  ...boundPolicy(
    'p',
    POD_RULE,
    {
      paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
      validations: [{ expression: 'false', messageExpression: 'string(params.data.word)' }],
    },
    { paramRef: { name: 'words', namespace: 'default', parameterNotFoundAction: 'Deny' } },
  ),
);
const words = (word: string) =>
  documents({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'words', namespace: 'default' }, data: { word } });

async function verdict(usher: Usher, request = podRequest()): Promise<string> {
  const { response } = (await usher.review('/validate', request)).body;
  return response.allowed ? 'allowed' : response.status.message.split(' ').at(-1);
}

const untilVerdict = (usher: Usher, wanted: string) => until(async () => (await verdict(usher)) === wanted);

function write(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

function relink(link: string, target: string): void {
  symlinkSync(target, `${link}.tmp`);
  renameSync(`${link}.tmp`, link);
}

test('an offline command reads policies from a pipe, and a service refuses one', async () => {
  const pod = join(scratch({ 'pod.yaml': POD }), 'pod.yaml');
  const input = denyWith('piped');
  expect(await runUsher(['check', '--policies', '-', pod], { input })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('piped'),
  });
  expect(await runUsher(['check', '--policies', '-', '-'], { input })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not both'),
  });
  const served = await runUsher(['serve', '--policies', '-', '--listen', '127.0.0.1:0', '--insecure-http'], { input });
  expect(served).toMatchObject({ code: 2, stderr: expect.stringContaining('--policies - is a pipe') });
});

test('lint counts what was passed over, and lists it on request', async () => {
  const cwd = scratch({ 'p.yaml': denyWith('no'), 'app/pod.yaml': POD });
  const lint = async (...flags: string[]) => (await runUsher(['lint', '--policies', '.', ...flags], { cwd })).stdout;
  expect(await lint()).toContain('Passed over: 1 document or path. --list-passed-over');
  expect(JSON.parse(await lint('--list-passed-over', '-o', 'json'))).toMatchObject({
    problems: [],
    passedOverCount: 1,
    passedOver: [{ file: 'app/pod.yaml', line: 2, reason: 'a Pod is no policy' }],
  });
});

test('a policy below --manifests is a warning, at the start and in lint', async () => {
  const folder = scratch({ 'a.yaml': podPolicy('a', 'true'), 'more/b.yaml': podPolicy('b', 'false') });
  const warning = 'more/b.yaml:2:1: .*this ValidatingAdmissionPolicy is not loaded';
  expect((await runUsher(['lint', '--manifests', folder])).stdout).toMatch(new RegExp(warning));
  expect((await startUsher(['serve', '--manifests', folder])).output.stderr).toMatch(new RegExp(warning));
});

test("check knows a repository's Namespaces and CRDs, and takes no object that it judges for a parameter", async () => {
  const spec = {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Goose', plural: 'geese' },
    versions: [{ name: 'v1' }],
  };
  const validations = [{ expression: 'false', messageExpression: 'namespaceObject.metadata.labels.owner' }];
  const cwd = scratch({
    'policies/all.yaml':
      documents(
        ...boundPolicy('geese', rule('example.com', ['geese']), { validations }),
        {
          apiVersion: 'apiextensions.k8s.io/v1',
          kind: 'CustomResourceDefinition',
          metadata: { name: 'geese.example.com' },
          spec,
        },
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default', labels: { owner: 'farmer' } } },
      ) + SAYS_ITS_PARAMETER,
    'words.yaml': words('supplied'),
  });
  const input =
    documents({ apiVersion: 'example.com/v1', kind: 'Goose', metadata: { name: 'a' } }) + POD + words('brought');
  const check = async (...flags: string[]) =>
    (await runUsher(['check', '--policies', 'policies', '-', ...flags], { cwd, input })).stdout;
  expect(await check()).toMatch(/farmer[^]*no params found[^]*no ConfigMap is known/);
  expect(await check('--cluster-objects', 'words.yaml')).toMatch(/farmer[^]*supplied/);
});

test('a server takes parameters from --cluster-objects until the files have them', async () => {
  const root = scratch({ 'policies/p.yaml': SAYS_ITS_PARAMETER, 'cluster.yaml': words('supplied') });
  const usher = await startUsher([
    'serve',
    '--policies',
    join(root, 'policies'),
    '--cluster-objects',
    join(root, 'cluster.yaml'),
  ]);
  expect(await verdict(usher)).toBe('supplied');
  replaceFile(join(root, 'policies/words.yaml'), words('own'));
  await untilVerdict(usher, 'own');
});

test("git-sync's checkouts go live whole, and neither a broken one nor a passed-over edit swaps", async () => {
  const root = scratch();
  const checkOut = (name: string, files: Record<string, string>) => {
    write(join(root, '.worktrees', name), { 'deep/p.yaml': SAYS_ITS_PARAMETER, ...files });
    relink(join(root, 'repo'), `.worktrees/${name}`);
    for (const old of readdirSync(join(root, '.worktrees'))) {
      if (old !== name) rmSync(join(root, '.worktrees', old), { recursive: true });
    }
  };
  checkOut('a', { 'words.yaml': words('one'), 'app/pod.yaml': POD });
  const usher = await startUsher(['serve', '--policies', join(root, 'repo')]);
  const fleet = async () => (await usher.call('/fleet')).body;
  const failing = () => usher.metric('usher_config_reload_failing');
  expect(await verdict(usher)).toBe('one');

  checkOut('b', { 'words.yaml': words('two'), 'app/pod.yaml': 'a: [' });
  await until(async () => (await failing()) === 1);
  expect(await verdict(usher)).toBe('one');
  // The end of the failure shows that this checkout was loaded.
  checkOut('c', { 'words.yaml': words('one'), 'app/pod.yaml': POD.replace('web', 'edited') });
  await until(async () => (await failing()) === 0);

  checkOut('d', { 'words.yaml': words('three'), 'app/pod.yaml': POD });
  await untilVerdict(usher, 'three');
  await until(async () => (await fleet()).history.length >= 2);
  expect((await fleet()).history).toHaveLength(2);
});

test("a ConfigMap's mount with folders is followed", async () => {
  const root = scratch({ '..1/deep/p.yaml': denyWith('one'), '..2/deep/p.yaml': denyWith('two') });
  relink(join(root, '..data'), '..1');
  symlinkSync('..data/deep', join(root, 'deep'));
  const usher = await startUsher(['serve', '--policies', root]);
  expect(await verdict(usher)).toBe('one');
  relink(join(root, '..data'), '..2');
  await untilVerdict(usher, 'two');
});

test('a policy with an ordinary name guards admission objects', async () => {
  const group = 'admissionregistration.k8s.io';
  const guard = boundPolicy('guard', rule(group, ['*']), {
    validations: [{ expression: 'false', message: 'guarded' }],
  });
  const usher = await startUsher(['serve', '--policies', scratch({ 'p.yaml': documents(...guard) })]);
  const request = podRequest(guard[0], {
    kind: { group, version: 'v1', kind: guard[0].kind },
    resource: { group, version: 'v1', resource: 'validatingadmissionpolicies' },
    namespace: undefined,
  });
  expect(await verdict(usher, request)).toBe('guarded');
});

test("a Service's webhook is called at its DNS name, and must have a certificate for it", async () => {
  const tls = await makeCertificates(undefined, 'judge.team.svc');
  await using server = await startTlsServer(tls, (body, { headers, url }) => {
    const { apiVersion, kind, request } = JSON.parse(body);
    return {
      apiVersion,
      kind,
      response: { uid: request.uid, allowed: false, status: { message: `${headers.host}${url}` } },
    };
  });
  const port = Number(new URL(server.url).port);
  const cwd = scratch({
    'pod.yaml': POD,
    // It stands in for the cluster's DNS.
    'dns.cjs': `const dns = require('node:dns'), { lookup } = dns;
      dns.lookup = (name, ...rest) => lookup('127.0.0.1', ...rest);`,
  });
  const check = async (name: string) => {
    const clientConfig = { service: { name, namespace: 'team', port, path: '/pods' }, caBundle: tls.caBundle };
    const webhooks = [
      {
        name: 'judge.example.com',
        clientConfig,
        rules: [POD_RULE],
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ];
    const input = documents({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name },
      webhooks,
    });
    const env = { NODE_OPTIONS: '--require ./dns.cjs' };
    return (await runUsher(['check', '--policies', '-', '--call-webhooks', 'pod.yaml'], { cwd, env, input })).stdout;
  };
  expect(await check('judge')).toContain(`judge.team.svc:${port}/pods`);
  expect(await check('impostor')).toMatch(/failed to call webhook.*impostor\.team\.svc.*(certificate|altnames)/);
});

test.each([[[]], [['--pod-security', 'restricted']]])(
  'what init %j writes does what its README says',
  async (flags) => {
    const cwd = scratch();
    expect((await runUsher(['init', '.', ...flags], { cwd })).code).toBe(0);
    const commands = [
      ...readFileSync(join(cwd, 'README.md'), 'utf8').matchAll(/(?:^|run `|and `)usher ((?:test|check|lint) [^#`]+)/gm),
    ];
    const results = await Promise.all(commands.map(([, words]) => runUsher(words.trim().split(' '), { cwd })));
    expect(results.map(({ code }) => code)).toEqual([0, 0, 1, 0, 0]);
    expect(results[2].stdout).toContain('container app: ');
  },
);

test('test minds no file that .usherignore names', async () => {
  const cases = [{ name: 'denied', object: podRequest().object, expect: { verdict: 'deny' } }];
  const suite = documents({ apiVersion: 'usher/v1', kind: 'TestSuite', policies: '.', cases });
  const cwd = scratch({
    'p.yaml': denyWith('no'),
    'suite.yaml': suite,
    'chart/a.yaml': 'a: [',
    '.usherignore': 'chart/',
  });
  expect(await runUsher(['test', '.'], { cwd })).toMatchObject({ code: 0, stderr: '' });
});

test('init replaces no file', async () => {
  const folder = scratch({ 'README.md': 'mine' });
  expect(await runUsher(['init', folder])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('README.md exists already'),
  });
  expect(readdirSync(folder)).toEqual(['README.md']);
});
