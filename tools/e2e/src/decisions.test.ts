import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  documents,
  fixturePath,
  POD_RULE,
  podPolicy,
  podRequest,
  postReviews,
  runUsher,
  scratch,
  start,
  startUsher,
  until,
  usherPath,
} from '@usher/testing';
import { expect, test } from 'vitest';
import { accessReview } from './test-support/authorization.ts';
import { requestFor } from './test-support/fleet.ts';

const SECRET_RULE = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['secrets'] };
const POLICIES =
  podPolicy('named', "!object.metadata.?name.orValue('bad').startsWith('bad')", 'the name is bad') +
  podPolicy('labelled', "object.metadata.?name.orValue('') != 'bad'", 'it has no label') +
  podPolicy('quoting', 'false', '', {
    matchConstraints: { resourceRules: [SECRET_RULE] },
    validations: [{ expression: 'false', messageExpression: "'it begins with ' + object.data.key.substring(0, 8)" }],
  }) +
  documents({
    apiVersion: 'usher/v1',
    kind: 'AuthorizationPolicy',
    metadata: { name: 'no-bob' },
    spec: { decision: 'Deny', matchConditions: [{ name: 'bob', expression: "request.user == 'bob'" }] },
  });

const serve = (...flags) => startUsher(['serve', '--manifests', scratch({ 'all.yaml': POLICIES }), ...flags]);
const pod = (uid, name, more = {}) => ({
  ...podRequest({ metadata: { name } }),
  uid,
  name,
  namespace: 'shop',
  ...more,
});

test("a developer finds a denial by the object's name, with every violation and nothing of a Secret", async () => {
  const file = join(scratch(), 'decisions.jsonl');
  await using usher = await serve('--decision-log-file', file);
  const cli = (...args) => runUsher([...args, '--url', usher.url]);
  const secret = {
    kind: { group: '', version: 'v1', kind: 'Secret' },
    resource: { group: '', version: 'v1', resource: 'secrets' },
    object: { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, data: { key: 'c3dvcmRmaXNo' } },
  };
  await usher.review('/validate', pod('one', 'good'));
  await usher.review('/validate', pod('two', 'bad'));
  expect((await usher.review('/validate', pod('three', 'key', secret))).text).toContain('c3dvcmRm');
  await usher.review('/validate', pod('four', undefined, { object: { metadata: { generateName: 'web-5d-' } } }));
  await usher.call('/authorize', accessReview({ user: 'bob', resourceAttributes: { verb: 'get', resource: 'pods' } }));

  const { body, text } = await usher.call('/decisions');
  expect(body).toMatchObject({
    dropped: 0,
    decisions: [
      { route: 'authorize', user: 'bob', operation: 'get', kind: 'pods', hooks: [{ name: 'no-bob', action: 'deny' }] },
      { uid: 'four', name: 'web-5d-' },
      { uid: 'three', kind: 'Secret', hooks: [{ name: 'quoting.static.k8s.io' }] },
      { uid: 'two', allowed: false, result: 'denied', operation: 'CREATE', namespace: 'shop' },
    ],
  });
  const lines = await until(() => readFileSync(file, 'utf8').split('\n').at(4) === '' && readFileSync(file, 'utf8'));
  expect(
    lines
      .trim()
      .split('\n')
      .map(JSON.parse as never)
      .reverse(),
  ).toEqual(body.decisions);
  expect(text + lines).not.toContain('c3dvcmRm');

  const listed = await cli('decisions', '-n', 'shop', '--name', 'bad');
  expect(listed.stdout).toMatch(/^\S+Z {2}denied +two {2}CREATE Pod shop\/bad .*labelled.*named\S+\n$/);
  expect((await cli('explain', 'two')).stdout).toMatch(/^Denied: [^]*it has no label[^]*the name is bad/);
  expect(await cli('explain', 'one')).toMatchObject({ code: 1, stderr: expect.stringContaining('plain allows') });
  expect(await cli('decisions', '--since', 'lately')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('15m'),
  });
});

test('workers log a sample to standard output, and --follow prints each decision once', async () => {
  await using usher = await serve('--workers', '2', '--decision-log-file', '-', '--decision-log-sample', '1');
  await usher.review('/admit', pod('0', 'good'));
  await using follower = start(process.execPath, [
    usherPath(),
    'decisions',
    '-f',
    '--output',
    'json',
    '--url',
    usher.url,
  ]);
  await until(() => follower.output.stdout);
  const uids = Array.from({ length: 150 }, (_, index) => `${index}`);
  await Promise.all(uids.slice(1).map((uid) => usher.review('/admit', pod(uid, 'bad'))));
  for (const { output } of [follower, usher]) {
    await until(() => output.stdout.split('\n').length > uids.length);
    const printed = output.stdout.trim().split('\n');
    expect(printed.map((line) => JSON.parse(line).uid).sort()).toEqual(uids.toSorted());
  }
});

test('a reader of standard output that is stuck, or gone, delays no answer', async () => {
  await using usher = await serve('--decision-log-file', '-');
  usher.child.stdout.pause();
  const denial = (index) => pod(`${index}`, 'bad', { userInfo: { username: `${index}`.padEnd(300) } });
  const dropped = () => usher.metric('usher_decisions_dropped_total', { sink: 'file' });
  await postReviews(`${usher.url}/admit`, 3500, denial);
  const before = await until(dropped);
  usher.child.stdout.destroy();
  await until(async () => (await dropped()) > before + 1000);
  expect((await usher.review('/admit', denial(0))).status).toBe(200);
});

test('a Wasm denial names its policy, and a message is hidden once a policy has looked up a Secret', async () => {
  const metadata = { name: 'key', namespace: 'shop' };
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata, data: { key: 'c3dvcmRmaXNo' } };
  const wasm = {
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name: 'no-bpf' },
    spec: {
      module: 'file://policy.wasm',
      mutating: false,
      rules: [POD_RULE],
      settings: { required_drop_capabilities: ['BPF'] },
    },
  };
  const peeking = {
    apiVersion: 'policies.kyverno.io/v1',
    kind: 'ValidatingPolicy',
    metadata: { name: 'peeking' },
    spec: {
      matchConstraints: { resourceRules: [POD_RULE] },
      validations: [
        {
          expression: "object.metadata.name != 'bad'",
          messageExpression: "'it is ' + resource.Get('v1', 'secrets', 'shop', 'key').data.key",
        },
      ],
    },
  };
  const folder = scratch({
    'policies/all.yaml': documents(wasm, peeking),
    'policies/policy.wasm': readFileSync(fixturePath('release-0.1/manifests/policy.wasm')),
    'objects.yaml': documents(secret, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }),
  });
  const flags = ['--policies', join(folder, 'policies'), '--cluster-objects', join(folder, 'objects.yaml')];
  await using usher = await startUsher(['serve', ...flags, '--read-secrets']);
  expect((await usher.review('/validate', pod('one', 'bad'))).text).toContain('it is c3dvcmRmaXNo');
  await usher.review('/validate', { ...requestFor('wasm-forbidden'), namespace: 'shop' });

  const { body, text } = await usher.call('/decisions');
  expect(text).not.toContain('c3dvcmRmaXNo');
  expect(body.decisions[1].hooks).toContainEqual(expect.objectContaining({ name: 'peeking', action: 'deny' }));
  expect(body.decisions[0].hooks).toMatchObject([{ name: 'no-bpf', message: expect.stringContaining('BPF') }]);
});
