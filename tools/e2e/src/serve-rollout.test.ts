import { join } from 'node:path';
import type { CandidateReport, VersionReport } from '@usher/fleet';
import { documents, podPolicy, podRequest, POD_RULE, replaceFile, runUsher, scratch } from '@usher/testing';
import { startUsher, until, type Usher } from '@usher/testing';
import { expect, test } from 'vitest';
import { edition, fleetAt, startHook } from './test-support/fleet.ts';

const TOKEN = 'a-token-for-these-tests-only';
const BASE = podPolicy('base', "object.metadata.name != 'forbidden'");
const STRICT = podPolicy('owner', "has(object.metadata.labels) && 'owner' in object.metadata.labels", 'name an owner');

async function serve(first: string, flags: string[] = [], folder = scratch({ 'p.yaml': first })) {
  const token = join(scratch({ token: TOKEN }), 'token');
  const usher = await startUsher([
    ...['serve', '--manifests', folder, '--rollout', 'shadow', '--operator-token-file', token],
    ...['--shadow-budget', '100', ...flags],
  ]);
  const get = async (path: string) => (await usher.call(path, { headers: { authorization: `Bearer ${TOKEN}` } })).body;
  return {
    ...usher,
    folder,
    get,
    cli: (...args: string[]) => runUsher([...args, '--url', usher.url, '--token-file', token]),
    /** Resolves once each evaluator tries the new candidate. */
    async propose(text: string) {
      const seen = triesOf(usher);
      replaceFile(join(folder, 'p.yaml'), text);
      await until(() => triesOf(usher) >= seen + (flags.includes('--workers') ? 2 : 1));
    },
    report: (reviews: number) =>
      until(async () => {
        const report: CandidateReport = await get('/candidate');
        return report.reviews >= reviews && report;
      }),
  };
}

const triesOf = (usher: Usher) => usher.logs().filter(({ msg }) => msg === 'trying a candidate').length;

async function admits(usher: Usher, namespace: string, labels?: object, name = 'web') {
  const answer = await usher.review('/admit', podRequest({ metadata: { name, namespace, labels } }, { namespace }));
  return answer.body.response.allowed;
}

test('an edit is tried, shown, promoted and rolled back', async () => {
  await using usher = await serve(BASE, ['--revision', 'release-7', '--workers', '2']);
  const { version: first } = await usher.get('/fleet');
  await usher.propose(BASE + STRICT);
  for (const namespace of ['shop', 'shop', 'blog']) expect(await admits(usher, namespace)).toBe(true);
  expect(await admits(usher, 'bank', { owner: 'x' })).toBe(true);

  expect(await usher.report(4)).toMatchObject({
    ...{ reviews: 4, changed: 3, newlyDenied: 3, skipped: 0, notes: [], revision: 'release-7' },
    changes: [
      { policy: 'owner.static.k8s.io', namespace: 'shop', type: 'denied', count: 2 },
      { namespace: 'blog', count: 1, examples: [{ user: 'jane', kind: 'Pod', after: ['name an owner'] }] },
    ],
  });
  const fleet = await usher.get('/fleet');
  expect(fleet).toMatchObject({ version: first, healthy: true, candidate: { reviews: 4, changed: 3 } });
  expect(JSON.stringify(fleet)).not.toContain('jane');
  expect((await usher.call('/metrics')).text).not.toMatch(/owner\.static.* [1-9]\d*\n/);
  expect(await usher.metric('usher_shadow_reviews_total', { result: 'denied' })).toBe(3);
  const [status, shown, unauthorized] = await Promise.all([
    usher.cli('status'),
    usher.cli('show', 'candidate'),
    runUsher(['promote', '--url', usher.url]),
  ]);
  expect(status).toMatchObject({ code: 0, stdout: expect.stringContaining('shop: 2 newly denied') });
  expect(shown.stdout).toContain('added ValidatingAdmissionPolicy owner.static.k8s.io');
  expect(unauthorized).toMatchObject({ code: 2, stderr: expect.stringContaining('--token-file') });

  expect(await usher.cli('promote')).toMatchObject({ code: 0 });
  expect(await admits(usher, 'shop')).toBe(false);
  expect(await usher.cli('activate', first.slice(7, 19))).toMatchObject({ code: 0 });
  expect(await admits(usher, 'shop')).toBe(true);
  const { history } = await usher.get('/versions');
  expect(history).toMatchObject([
    { version: first, cause: 'activate', revision: 'release-7' },
    { version: fleet.candidate.version, cause: 'promote' },
    { version: first, cause: 'files' },
  ]);
  const live: VersionReport = await usher.get('/version');
  expect(live).toMatchObject({ policies: [{ name: 'base.static.k8s.io', actions: ['Deny'] }], activations: [{}, {}] });
  expect(live.changes.map(({ change }) => change)).toEqual(['removed', 'removed']);
});

test("a candidate calls no webhook, keeps a Secret's values to itself, and judges access reviews", async () => {
  let calls = 0;
  await using hook = await startHook(() => calls++);
  await using usher = await serve(edition(1));
  const quoting = podPolicy('quote', 'false', 'no', {
    matchConstraints: { resourceRules: [{ ...POD_RULE, resources: ['secrets'] }] },
    validations: [{ expression: 'false', messageExpression: 'string(object.data.key)' }],
  });
  const noDeleting = {
    apiVersion: 'usher/v1',
    kind: 'AuthorizationPolicy',
    metadata: { name: 'no-deleting' },
    spec: {
      decision: 'Deny',
      matchConditions: [{ name: 'deletes', expression: "request.resourceAttributes.verb == 'delete'" }],
    },
  };
  await usher.propose(edition(1, hook) + quoting + documents(noDeleting));
  const secret = { kind: 'Secret', data: { key: 'c3dvcmRmaXNo' } };
  const types = {
    kind: { group: '', version: 'v1', kind: 'Secret' },
    resource: { group: '', version: 'v1', resource: 'secrets' },
  };
  await admits(usher, 'shop');
  await usher.review('/validate', podRequest(secret, types));
  const spec = { user: 'joe', resourceAttributes: { verb: 'delete', resource: 'pods', namespace: 'bank' } };
  const access = await usher.call('/authorize', {
    body: { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec },
  });
  expect(access.body.status.denied).toBeUndefined();

  const report = await usher.report(3);
  expect(report).toMatchObject({ newlyDenied: 2, leftOut: ['edition.static.k8s.io/edition.example.com'] });
  expect(report.changes.map(({ policy, namespace, type }) => `${policy} ${namespace} ${type}`)).toEqual([
    'quote.static.k8s.io default denied',
    'no-deleting bank denied',
    'edition.static.k8s.io/edition.example.com shop call-added',
  ]);
  expect(JSON.stringify(report) + usher.output.stderr).not.toContain('c3dvcmRmaXNo');
  expect(calls).toBe(0);
  expect(report.notes).toEqual([expect.stringMatching(/quote.static.* secrets.* only if the registration covers it/)]);
});

test('a candidate outlasts a restart, and is promoted by itself once it has been seen to be harmless', async () => {
  const flags = ['--state-dir', scratch(), '--promote-after', '1s', '--promote-min-reviews', '3'];
  await using first = await serve(BASE, flags);
  await first.propose(BASE + STRICT);
  const { version, candidate } = await first.get('/fleet');
  await first.stop('SIGTERM');

  await using second = await serve('', flags, first.folder);
  await until(() => triesOf(second));
  expect(await second.get('/fleet')).toMatchObject({ version, candidate: { time: candidate.time } });
  for (let turn = 0; turn < 3; turn++) await admits(second, 'bank', { owner: 'x' });
  await until(async () => (await second.get('/fleet')).version === candidate.version);
  expect(await admits(second, 'shop')).toBe(false);
});

test('reviews past the budget are counted as skipped', async () => {
  const folder = scratch({ 'p.yaml': BASE });
  await using usher = await startUsher(['serve', '--manifests', folder, '--rollout', 'shadow']);
  replaceFile(join(folder, 'p.yaml'), BASE + STRICT);
  await until(() => triesOf(usher));
  const large = podRequest({ metadata: { name: 'web', annotations: { text: 'x'.repeat(3_000_000) } } });
  const verdicts = new Set<boolean>();
  await until(async () => {
    verdicts.add((await usher.review('/validate', large)).body.response?.allowed);
    return (await fleetAt(usher)).candidate!.skipped;
  });
  expect([...verdicts]).toEqual([true]);
});
