import type { ResourceAttributes } from '@usher/api';
import type { AuthorizationPolicy } from '@usher/dialects/usher';
import { createApiClient } from '@usher/kube';
import { makeCertificates, startTlsServer, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import { compileChain } from './chain.ts';
import { readFromCluster } from './stored-objects.ts';
import { TestClock } from './test-support/clock.ts';
import { asking, policy } from './test-support/fixtures.ts';

const tls = await makeCertificates();
const MARKED = "oldObject != null && 'mark' in oldObject.metadata.labels";
const [marked, plain] = [{ metadata: { labels: { mark: 'hunter2' } } }, { metadata: { labels: {} } }];
const page = (items: object[], next?: string) => ({
  apiVersion: 'v1',
  kind: 'PodList',
  metadata: { continue: next },
  items,
});
const DELETE = { verb: 'delete', namespace: 'n', name: 'x' };
const DELETE_ALL = { verb: 'deletecollection', namespace: 'n' };

/** The cluster gives `answers` in turn. A number is a bare status, and after the last it hangs. */
async function setUp(policies: AuthorizationPolicy[], ...answers: (object | number)[]) {
  const reads: string[] = [];
  const server = await startTlsServer(tls, (_body, { url = '' }, response) => {
    const answer = answers[reads.push(decodeURIComponent(url)) - 1];
    return typeof answer === 'number' ? void response.writeHead(answer).end() : answer;
  });
  const client = createApiClient({ server: server.url, trust: { ca: { data: tls.ca } }, credentials: {} });
  onTestFinished(async () => void (await Promise.all([client.close(), server.stop()])));
  const clock = new TestClock();
  const chain = await compileChain({ authorizationPolicies: policies }, { readStored: readFromCluster(client), clock });
  return { reads, clock, ask: (attributes: ResourceAttributes) => chain.authorize(asking(attributes)) };
}

test.each<[ResourceAttributes, string]>([
  [DELETE, '/api/v1/namespaces/n/pods/x'],
  [{ ...DELETE, verb: 'update', subresource: 'status' }, '/api/v1/namespaces/n/pods/x'],
  [{ ...DELETE, verb: 'create', subresource: 'eviction' }, '/api/v1/namespaces/n/pods/x'],
  [{ verb: 'patch', group: 'g.io', version: 'v2', resource: 'things', name: 'a:b' }, '/apis/g.io/v2/things/a:b'],
  [{ verb: 'delete', resource: 'namespaces', namespace: 'n', name: 'n' }, '/api/v1/namespaces/n'],
])('%j reads %s, once for all policies and afresh each time', async (attributes, path) => {
  const { ask, reads } = await setUp(
    [policy('a', 'Deny', 'oldObject == null'), policy('b', 'Deny', MARKED, MARKED)],
    plain,
    marked,
  );
  expect(await ask(attributes)).toEqual({ decision: 'NoOpinion', reason: '' });
  expect(await ask(attributes)).toEqual({ decision: 'Deny', reason: 'b' });
  expect(reads).toEqual([path, path]);
});

test.each<ResourceAttributes>([
  ...['get', 'list', 'watch', 'create', 'impersonate'].map((verb) => ({ ...DELETE, verb })),
  { ...DELETE, verb: 'create', subresource: 'exec' },
  { ...DELETE, subresource: 'proxy' },
  { verb: 'delete' },
  { verb: 'create', group: 'authorization.k8s.io', resource: 'subjectaccessreviews' },
])('%j has null without a read', async (attributes) => {
  const { ask } = await setUp([policy('p', 'Deny', 'oldObject == null')]);
  expect(ask(attributes)).toEqual({ decision: 'Deny', reason: 'p' });
});

test('nothing is read when the object cannot change the decision', async () => {
  const decision = async (...policies: AuthorizationPolicy[]) => ({ ...(await setUp(policies)).ask(DELETE) });
  const BOB = "request.user == 'bob'";
  expect(await decision(policy('p', 'Deny', MARKED, BOB))).toHaveProperty('decision', 'NoOpinion');
  expect(await decision(policy('p', 'Deny', `${MARKED} && ${BOB}`))).toHaveProperty('decision', 'NoOpinion');
  expect(await decision(policy('a', 'Deny', MARKED), policy('b', 'Deny', 'true'))).toHaveProperty('reason', 'b');
  expect(await decision(policy('a', 'Allow', MARKED), policy('b', 'Allow', 'true'))).toHaveProperty('reason', 'b');
});

test.each([
  'has(oldObject.metadata.labels.mark)',
  "oldObject.?metadata.?labels.?mark.orValue('') != ''",
  'optional.of(oldObject).hasValue()',
  '[oldObject].exists(o, o != null)',
  'size([oldObject]) == 1 && type(oldObject) != null_type',
  '!(oldObject in [null])',
  'oldObject == null ? false : true',
  "'%s'.format([oldObject.metadata.labels.mark]) != ''",
])('%s is not settled without the object, and an Allow waits for it', async (expression) => {
  const { ask, reads } = await setUp([policy('a', 'Allow', 'true'), policy('d', 'Deny', expression)], marked);
  expect([await ask(DELETE), reads.length]).toEqual([{ decision: 'Deny', reason: 'd' }, 1]);
});

test('an object that does not exist is null', async () => {
  const { ask } = await setUp([policy('p', 'Allow', 'oldObject == null')], 404);
  expect(await ask({ ...DELETE, verb: 'patch' })).toEqual({ decision: 'Allow', reason: 'p' });
});

test('a failed read makes a Deny deny, and an Allow not allow', async () => {
  const failed = (decision: string, cause: string) => ({
    decision,
    error: { message: expect.stringContaining(cause) },
  });
  const deny = [policy('d', 'Deny', MARKED), policy('a', 'Allow', 'true')];
  expect(await (await setUp(deny, 403)).ask(DELETE)).toMatchObject(failed('Deny', 'status 403'));
  expect(await (await setUp(deny)).ask({ ...DELETE, name: '../x' })).toMatchObject(failed('Deny', 'cannot be a name'));
  expect(await (await setUp(deny, page([plain], 'more'), 404)).ask(DELETE_ALL)).toMatchObject(failed('Deny', '404'));
  const allow = [policy('a', 'Allow', MARKED)];
  expect(await (await setUp(allow, page([marked], 'more'), 500)).ask(DELETE_ALL)).toMatchObject(
    failed('NoOpinion', '500'),
  );
  const withoutCluster = await compileChain({ authorizationPolicies: deny });
  expect(await withoutCluster.authorize(asking(DELETE))).toMatchObject(failed('Deny', 'no cluster'));

  const { ask, reads, clock } = await setUp(deny);
  const verdict = ask(DELETE);
  await until(() => reads.length);
  clock.advance(30_000);
  expect(await verdict).toMatchObject(failed('Deny', 'deadline'));
});

test('for a collection, a Deny needs any object and an Allow needs all', async () => {
  const decide = async (decision: 'Allow' | 'Deny', ...pages: (object | number)[]) =>
    (await (await setUp([policy('p', decision, MARKED)], ...pages)).ask(DELETE_ALL)).decision;
  expect(await decide('Deny', page([plain], 'more'), page([plain, marked], 'never read'))).toBe('Deny');
  expect(await decide('Deny', page([plain], 'more'), page([plain]))).toBe('NoOpinion');
  expect(await decide('Deny', 404)).toBe('NoOpinion');
  expect(await decide('Allow', page([marked], 'more'), page([marked]))).toBe('Allow');
  expect(await decide('Allow', page([marked], 'more'), page([plain, marked]))).toBe('NoOpinion');
  expect(await decide('Allow', page([]))).toBe('NoOpinion');
});

test('the list has the selectors of the request, and no text that could narrow it further', async () => {
  const { ask, reads } = await setUp([policy('p', 'Deny', MARKED)], page([]));
  await ask({
    ...DELETE_ALL,
    labelSelector: {
      requirements: [
        { key: 'a', operator: 'In', values: ['1'] },
        { key: 'b', operator: 'NotIn', values: ['1,!mark'] },
      ],
    },
    fieldSelector: { rawSelector: 'metadata.name!=x\\,y' },
  });
  expect(reads).toEqual(['/api/v1/namespaces/n/pods?labelSelector=a=1&fieldSelector=metadata.name!=x\\,y&limit=100']);
});

test('a question without a version finds the resource and its scope by discovery', async () => {
  const versions = { versions: [{ version: 'v2' }, { version: 'v1' }] };
  const served = { resources: [{ name: 'things', namespaced: false }] };
  const { ask, reads } = await setUp([policy('p', 'Deny', MARKED)], versions, { resources: [] }, served, marked);
  expect((await ask({ ...DELETE, group: 'g.io', version: '*', resource: 'things' })).reason).toBe('p');
  expect(reads.at(-1)).toBe('/apis/g.io/v1/things/x');
});

test("an error does not quote a Secret's values", async () => {
  const { ask } = await setUp([policy('p', 'Deny', "{'a': true}[oldObject.metadata.labels.mark]")], marked, marked);
  expect((await ask(DELETE)).reason).toContain('hunter2');
  expect((await ask({ ...DELETE, resource: 'secrets' })).reason).toBe(
    'p (AuthorizationPolicy "p" erred in condition "c0")',
  );
});
