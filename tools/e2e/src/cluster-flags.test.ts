import { join } from 'node:path';
import {
  documents,
  makeCertificates,
  podPolicy,
  replaceFile,
  runUsher,
  scratch,
  startUsher,
  until,
} from '@usher/testing';
import { expect, test } from 'vitest';
import { authorizationPolicy } from './test-support/authorization.ts';
import { registration, rule } from './test-support/cluster.ts';

const URL = 'https://127.0.0.1:1';
const tls = await makeCertificates();
const config = {
  'current-context': 'a',
  contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
  clusters: [{ name: 'a', cluster: { server: URL } }],
  users: [{ name: 'a', user: {} }],
};
const CLUSTER = ['--kubeconfig', join(scratch({ kubeconfig: JSON.stringify(config) }), 'kubeconfig')];
const MANAGING = ['--manage-registration', ...CLUSTER];
const PODS = ['--manifests', scratch({ 'a.yaml': podPolicy('a', 'true') })];

test.each([
  ['an audit needs --kubeconfig', ['--audit']],
  ['from 1s to 24d', ['--audit', ...CLUSTER, '--audit-interval', '365d']],
  ['no effect without --manage-registration', ['--registration-url', URL]],
  ['needs --registration-url or --registration-service', [...MANAGING, '--insecure-http']],
  ['would not trust a self-signed pair', [...MANAGING, '--registration-url', URL]],
  [
    'holds no PEM certificate',
    [...MANAGING, '--insecure-http', '--registration-service', 'a/b:1', '--registration-ca-file', tls.files.key],
  ],
])('serve refuses to start: %s', async (message, flags) => {
  const result = await runUsher(['serve', ...PODS, '--listen', '127.0.0.1:0', ...flags]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('a cluster that is away stops neither reviews nor swaps, and is a problem', async () => {
  await using usher = await startUsher(['serve', ...PODS, ...MANAGING, '--registration-url', URL, '--audit']);
  const kinds = async () =>
    (await usher.call('/fleet')).body.problems
      .map(({ kind }) => kind)
      .sort()
      .join();
  await until(async () => (await kinds()) === 'audit,managed-registration,registration');
});

test('an AuthorizationConfiguration that was printed for other rules is a problem until it is printed again', async () => {
  const rules = (user: string) => documents(authorizationPolicy('a', 'Deny', `request.user == '${user}'`));
  const [manifests, out] = [scratch({ 'a.yaml': rules('bob') }), scratch()];
  const print = () => registration('authorization', '--manifests', manifests, '--url', URL, '--output-dir', out);
  await print();
  const file = join(out, 'authorization-configuration.yaml');
  await using usher = await startUsher(['serve', '--manifests', manifests, '--authorization-registration', file]);
  const problems = async () => (await usher.call('/fleet')).body.problems;

  replaceFile(join(manifests, 'a.yaml'), rules('jane'));
  await until(async () => (await problems()).length);
  expect(await problems()).toEqual([
    { kind: 'stale-authorization', message: expect.stringContaining('does not send') },
  ]);
  await print();
  await until(async () => (await problems()).length === 0);
});

test('offline, a look-up sees --cluster-objects and the checked files', async () => {
  const configMap = (name: string) => documents({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
  const folder = scratch({
    'policy.yaml': documents({
      apiVersion: 'policies.kyverno.io/v1',
      kind: 'ValidatingPolicy',
      metadata: { name: 'names' },
      spec: {
        validationActions: ['Deny'],
        matchConstraints: { resourceRules: [rule('', ['configmaps'])] },
        variables: [{ name: 'all', expression: "resource.List('v1', 'configmaps', 'default').items" }],
        validations: [
          { expression: 'false', messageExpression: "variables.all.map(each, string(each.metadata.name)).join('+')" },
        ],
      },
    }),
    'cluster.yaml': configMap('stored'),
    'app.yaml': configMap('checked'),
  });
  const flags = ['--policies', 'policy.yaml', '--cluster-objects', 'cluster.yaml', 'app.yaml'];
  expect(await runUsher(['check', ...flags], { cwd: folder })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('checked+stored'),
  });
});
