import { existsSync, readFileSync } from 'node:fs';
import {
  documents,
  fixture,
  fixturePath,
  podPolicy,
  podRequest,
  runUsher,
  scratch,
  startUsher,
  until,
} from '@usher/testing';
import { expect, it } from 'vitest';

const policies = (...texts: string[]) => scratch({ 'policies.yaml': texts.join('') });
const line = (name: string) =>
  JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: podRequest({ metadata: { name } }, { name }),
  });
const TRAFFIC = `${['a', 'b', 'c', 'c', 'c', 'c'].map(line).join('\n')}\n`;
const refuse = (name: string, policy = `not-${name}`, message = 'no') =>
  podPolicy(policy, `object.metadata.name != '${name}'`, message);
const seccomp = readFileSync('examples/policies/default-seccomp.yaml', 'utf8');

const diff = (current: string, candidate: string, input = TRAFFIC, ...flags: string[]) =>
  runUsher(['diff', '--manifests', policies(current), '--candidate', policies(candidate), ...flags, '-'], { input });

it('exits with 0 for a directory and itself, and names the new policy of a stricter one', async () => {
  const rules = fixture('pod-security.yaml');
  const traffic = [fixturePath('pod-allowed.json'), fixturePath('pod-denied.json'), 'examples/reviews'];
  const against = (candidate: string) =>
    runUsher(['diff', '--manifests', policies(rules), '--candidate', policies(candidate), ...traffic]);
  expect(await against(rules)).toEqual({ code: 0, stdout: 'Replayed 4 reviews: none would change.\n', stderr: '' });
  expect(await against(rules + refuse('checkout'))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('not-checkout.static.k8s.io\n'),
  });
});

it('groups changes by policy, with counts and examples', async () => {
  const { stdout } = await diff(refuse('a'), refuse('c'), TRAFFIC, '--examples', '2');
  expect(stdout).toBe(`not-a.static.k8s.io
  1 no longer denied
    <stdin>:1: CREATE Pod default/a by jane
      - no

not-c.static.k8s.io
  4 newly denied
    <stdin>:3: CREATE Pod default/c by jane
      + no
    <stdin>:4: CREATE Pod default/c by jane
      + no

Replayed 6 reviews: 5 would change, with 4 newly denied and 1 newly allowed.
`);
});

const annotated = (value: string) =>
  podPolicy('note', 'true', 'no', { auditAnnotations: [{ key: 'k', valueExpression: `'${value}'` }] });
const withReason = podPolicy('not-a', '', '', {
  validations: [{ expression: "object.metadata.name != 'a'", message: 'no', reason: 'Forbidden' }],
});

it.each([
  ['a warning', '', refuse('a').replace('Deny', 'Warn'), ['not-a warning-added 1']],
  ['enforcement', refuse('a').replace('Deny', 'Warn'), refuse('a'), ['not-a denied 1', 'not-a warning-removed 1']],
  ['a message', refuse('a'), refuse('a', 'not-a', 'never'), ['not-a denial-changed 1']],
  ['a status', refuse('a'), withReason, ['not-a denial-changed 1']],
  ['a second denial', refuse('a'), refuse('a') + refuse('a', 'twice'), ['twice denial-added 1']],
  ['a patch, but not on a denied request', refuse('c'), refuse('c') + seccomp, ['default-seccomp patch-added 2']],
  ['another patch', seccomp, seccomp.replace("'RuntimeDefault'", "'Unconfined'"), ['default-seccomp patch-changed 6']],
  ['an audit annotation', annotated('a'), annotated('b'), ['note audit-changed 6']],
])('finds %s', async (_, current, candidate, expected) => {
  const { code, stdout } = await diff(current, candidate, TRAFFIC, '-o', 'json');
  const changes = JSON.parse(stdout).changes.map(
    ({ policy, type, count }) => `${policy.split('.')[0]} ${type} ${count}`,
  );
  expect([code, changes]).toEqual([1, expected]);
});

it('reports a cut last line by number, and counts the rest', async () => {
  const cut = TRAFFIC + line('a').slice(0, -30);
  expect(await diff('', refuse('a'), cut)).toEqual({
    code: 1,
    stdout: expect.stringMatching(/Replayed 6 reviews: 1 would change.* Skipped 1 cut line/),
    stderr: expect.stringContaining('<stdin>:7:1: line 7 is cut short'),
  });
  expect(await diff('', '', cut)).toMatchObject({ code: 0 });
});

it('reads lines across chunks, with a BOM, CRLF, comments and blanks', async () => {
  const many = TRAFFIC.replaceAll('jane', 'jäne\u2028').repeat(100);
  const untidy = `\ufeff# Recorded on Monday.\n\n${many}---\n`.replaceAll('\n', '\r\n');
  const summaryOf = async (input: string) =>
    JSON.parse((await diff('', refuse('a'), input, '-o', 'json')).stdout).summary;
  expect(await summaryOf(untidy)).toEqual({
    reviews: 600,
    different: 100,
    newlyDenied: 100,
    newlyAllowed: 0,
    cut: 0,
    errors: 0,
  });
});

it.each([
  ['nothing', '', 'no review to replay'],
  ['only a cut line', line('a').slice(0, -30), 'no review to replay'],
  ['objects', documents(podRequest().object), 'not an AdmissionReview'],
  ['a line of something else', `${TRAFFIC}{"level":"info"}\n`, '<stdin>:7:1: not an AdmissionReview'],
])('exits with 2 on %s', async (_, input, cause) => {
  expect(await diff('', '', input)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

it('names a missing file or candidate', async () => {
  const run = (...words: string[]) => runUsher(['diff', '--manifests', 'examples/policies', '--candidate', ...words]);
  expect(await run('examples/policies', 'missing.jsonl')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('missing.jsonl'),
  });
  expect(await run('missing-candidate', 'examples/reviews')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('missing-candidate'),
  });
});

it('counts a write once that a server recorded at both routes', async () => {
  const traffic = `${scratch()}/traffic.jsonl`;
  const usher = await startUsher(['serve', '--manifests', policies(refuse('b')), '--record', traffic]);
  try {
    for (const route of ['mutate', 'validate']) {
      await fetch(`${usher.url}/${route}`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: line('a'),
      });
    }
    await until(() => existsSync(traffic) && readFileSync(traffic, 'utf8').split('\n').length === 3);
  } finally {
    await usher.stop();
  }
  const recorded = readFileSync(traffic, 'utf8');
  expect(JSON.parse((await diff(refuse('b'), refuse('a'), recorded, '-o', 'json')).stdout)).toMatchObject({
    summary: { reviews: 1, different: 1, newlyDenied: 1 },
    changes: [{ count: 1 }],
  });
});
