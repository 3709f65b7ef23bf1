import {
  documents,
  fixture,
  fixturePod,
  runUsher,
  scratch,
  startApiServer,
  until,
  type ApiServer,
} from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DEPLOYMENTS, OTHER_KINDS, REPLICA_LIMIT } from './test-support/replica-limit.ts';

const POLICIES = 'validatingadmissionpolicies,validatingadmissionpolicybindings';

let server: ApiServer;
beforeAll(async () => void (server = await startApiServer()));
afterAll(() => server?.stop());

async function convert(args: string[], input?: string) {
  const { code, stdout, stderr } = await runUsher(args, { input });
  expect([code, stderr]).toEqual([0, '']);
  return stdout;
}

async function createStrictly(text: string) {
  expect(await server.kubectl(['create', '--validate=strict', '-f', '-'], text)).toMatchObject({ code: 0 });
}

async function denialOf(path: string, object: object) {
  const { status, body } = await server.call(`${path}?dryRun=All`, { body: object });
  return status === 201 ? undefined : String(body.message).split('denied request: ').at(-1);
}

const deploymentDenial = (object: object) => denialOf('/apis/apps/v1/namespaces/default/deployments', object);

async function expectRecordedVerdicts() {
  await until(() => deploymentDenial(DEPLOYMENTS[2]!.object).then((denial) => denial?.startsWith('at most')));
  for (const { object, denial } of DEPLOYMENTS) expect(await deploymentDenial(object)).toBe(denial);
}

test("a cluster's policy gives the same verdicts once its parameter is inlined", async () => {
  await server.apply(REPLICA_LIMIT);
  await expectRecordedVerdicts();

  const stored = await server.kubectl(['get', `${POLICIES},configmaps`, '--output=yaml', '--show-managed-fields']);
  const manifests = scratch({ 'a.yaml': await convert(['import', '-'], stored.stdout) });
  expect(await runUsher(['lint', '--strict', manifests])).toMatchObject({ code: 0 });

  await server.kubectl(['delete', '-f', '-'], REPLICA_LIMIT);
  await until(async () => (await deploymentDenial(DEPLOYMENTS[2]!.object)) === undefined);
  await createStrictly(await convert(['export', manifests]));
  await expectRecordedVerdicts();
});

test('kube-apiserver accepts an export, and judges as Usher does', async () => {
  const manifests = scratch({ 'pods.yaml': fixture('pod-security.yaml'), 'other.yaml': OTHER_KINDS });
  await createStrictly(await convert(['export', '--manifests', manifests, '--mutating-policy-version', 'v1beta1']));

  const podDenial = (which: 'allowed' | 'denied') =>
    denialOf('/api/v1/namespaces/default/pods', fixturePod(which, 'web'));
  const denial = await until(() => podDenial('denied'));
  expect(await podDenial('allowed')).toBeUndefined();
  const checked = await runUsher(['check', '--manifests', manifests, '-'], {
    input: documents(fixturePod('denied', 'web')),
  });
  expect(checked.stdout).toContain(denial);
});
