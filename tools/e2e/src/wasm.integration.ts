import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, makeCertificates, POD_RULE, podRequest, scratch, startApiServer, startNats } from '@usher/testing';
import { startUsher, stopAll, until } from '@usher/testing';
import { afterEach, expect, test } from 'vitest';
import { edition, observe, startLoad, startMember, untilEdition } from './test-support/fleet.ts';
import { findBreaches } from './test-support/swap-checker.ts';
import { buildWasmExample } from './test-support/wasm-example.ts';

afterEach(stopAll);

test("through kube-apiserver, the example's Pod is stored with BPF dropped, by a patch of one step", async () => {
  const [example, tls] = await Promise.all([buildWasmExample(), makeCertificates()]);
  const audit = scratch({
    policy:
      '{"apiVersion":"audit.k8s.io/v1","kind":"Policy","rules":[{"level":"Request","resources":[{"resources":["pods"]}]}]}',
  });
  const cluster = await startApiServer({
    args: [`--audit-policy-file=${audit}/policy`, `--audit-log-path=${audit}/log`],
  });
  const usher = await startUsher(['serve', '--manifests', join(example, 'manifests')], { tls });
  await cluster.apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'usher' },
    webhooks: [
      {
        name: 'usher.example.com',
        clientConfig: { url: `${usher.url}/mutate`, caBundle: tls.caBundle },
        rules: [POD_RULE],
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  const pod = readFileSync(join(example, 'pod.yaml'), 'utf8');
  const create = (text: string, ...flags: string[]) => cluster.kubectl(['create', '-f', '-', ...flags], text);
  await until(async () =>
    (await create(pod.replace('SYS_TIME', 'BPF'), '--dry-run=server')).stderr.includes('no container may add BPF'),
  );

  expect(await create(pod)).toMatchObject({ code: 0 });
  const { body: stored } = await cluster.call('/api/v1/namespaces/default/pods/clock');
  expect(stored.spec.containers[0].securityContext).toEqual({
    capabilities: { add: ['NET_ADMIN', 'SYS_TIME'], drop: ['BPF'] },
  });

  const applied = await until(() => {
    const events = readFileSync(`${audit}/log`, 'utf8').trim().split('\n');
    return events
      .map((line) => JSON.parse(line).annotations?.['patch.webhook.admission.k8s.io/round_0_index_0'])
      .findLast(Boolean);
  });
  expect(JSON.parse(applied).patch).toEqual([
    { op: 'add', path: '/spec/containers/0/securityContext/capabilities/drop', value: ['BPF'] },
  ]);
});

test('a fleet swaps a CEL policy and a Wasm module together, and follows failurePolicy without a sandbox', async () => {
  // The example, with a warning of the kind that `observe` reads from a webhook.
  const warning = (source: string) =>
    source.replaceAll('{"accepted":true', '{"warnings":["hook-edition-0000"],"accepted":true');
  const template = readFileSync(join(await buildWasmExample(warning), 'policy.wasm'));
  const moduleOf = (number: number) => {
    const [from, to] = ['0000', `${number}`.padStart(4, '0')].map((digits) =>
      Buffer.from(`edition-${digits}`, 'utf16le').toString('latin1'),
    );
    return Buffer.from(template.toString('latin1').replaceAll(from, to), 'latin1');
  };
  const policy = documents({
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name: 'drop' },
    spec: {
      module: 'file://policy.wasm',
      mutating: true,
      rules: [POD_RULE],
      settings: { required_drop_capabilities: ['BPF'] },
    },
  });

  // As the kubelet updates a ConfigMap's volume: both files change by one rename.
  const folder = scratch();
  const publish = (number: number) => {
    mkdirSync(join(folder, `..${number}`));
    writeFileSync(join(folder, `..${number}/policies.yaml`), edition(number) + policy);
    writeFileSync(join(folder, `..${number}/policy.wasm`), moduleOf(number));
    symlinkSync(`..${number}`, join(folder, '..next'));
    renameSync(join(folder, '..next'), join(folder, '..data'));
  };
  publish(1);
  for (const name of ['policies.yaml', 'policy.wasm']) symlinkSync(`..data/${name}`, join(folder, name));

  const { url } = await startNats();
  const [a, b, first, second] = await Promise.all([
    ...['evaluator-a', 'evaluator-b', 'sandbox-a', 'sandbox-b'].map((id) => startMember(id, url)),
    startMember('watcher', url, ['--manifests', folder]),
  ]);
  await using load = startLoad({ a, b });
  for (let number = 2; number <= 10; number++) {
    publish(number);
    await untilEdition(number, [a, b]);
  }
  const observations = await load.stop();
  expect(observations.filter(({ allowed, probe }) => allowed !== (probe === 'good'))).toEqual([]);
  expect(observations.filter(({ celEdition, hookEdition }) => !celEdition || celEdition !== hookEdition)).toEqual([]);
  expect(findBreaches(observations).slice(0, 3)).toEqual([]);
  expect(new Set(observations.map(({ hookEdition }) => hookEdition)).size).toBeGreaterThan(5);
  for (const sandbox of [first, second]) expect(await sandbox.metric('usher_sandbox_calls_total')).toBeGreaterThan(0);

  // Larger than one NATS message, both ways.
  const metadata = { name: 'web', annotations: { large: 'x'.repeat(2_000_000) } };
  const { response } = (await a.review('/mutate', podRequest({ metadata }))).body;
  expect(JSON.parse(atob(response.patch))).toMatchObject([{ path: '/spec/containers/0/securityContext' }]);

  await first.stop('SIGTERM');
  expect(await observe('a', a)).toMatchObject({ allowed: true, hookEdition: 10 });
  await second.stop('SIGTERM');
  expect((await a.review('/mutate', podRequest())).body.response).toMatchObject({
    allowed: false,
    status: { code: 500, message: expect.stringContaining('failed calling Wasm policy "drop"') },
  });
});
