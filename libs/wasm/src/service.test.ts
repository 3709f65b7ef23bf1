// The real command, with guests that misbehave.
import {
  documents,
  makeCertificates,
  podPolicy,
  podRequest,
  replaceFile,
  runUsher,
  scratch,
  startTlsServer,
  startUsher,
  until,
} from '@usher/testing';
import { digestOf } from '@usher/basics';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { buildProbe } from './test-support/build.ts';
import { wasmPolicy } from './test-support/policies.ts';

let probe: Uint8Array;
beforeAll(async () => void (probe = await buildProbe()));

async function serve(files: Record<string, string | Uint8Array>, ...flags: string[]) {
  const folder = scratch(files);
  const usher = await startUsher(['serve', '--manifests', folder, ...flags]);
  onTestFinished(async () => void (await usher.stop()));
  const ask = async (name: string, options: unknown = null) =>
    (await usher.review('/admit', podRequest({}, { name, options }))).body.response;
  return { folder, usher, ask };
}

test('a guest that misbehaves denies with a cause, even under failurePolicy Ignore, and the process lives on', async () => {
  const { ask, usher } = await serve({
    'a.yaml': documents(wasmPolicy('probe', { failurePolicy: 'Ignore' })),
    'policy.wasm': probe,
  });
  const denial = (cause: string) => ({
    allowed: false,
    status: { code: 500, message: expect.stringMatching(`^internal server error: Wasm policy "probe": .*${cause}`) },
  });

  let ended = false;
  const looping = ask('loop').finally(() => (ended = true));
  expect(await ask('allow')).toMatchObject({ allowed: true });
  expect(await ask('allow')).toMatchObject({ allowed: true });
  expect(ended).toBe(false);
  expect(await looping).toMatchObject(denial('deadline of 2 s'));

  expect(await ask('trap')).toMatchObject(denial('trapped'));
  expect(await ask('bomb')).toMatchObject(denial('MiB of memory'));
  expect(await ask('wild-response')).toMatchObject(denial('out of bounds'));
  expect(await ask('raw', 'yes')).toMatchObject(denial('malformed'));
  expect(await ask('allow')).toMatchObject({ allowed: true });
  expect(await usher.metric('usher_sandbox_calls_total', { result: 'fault' })).toBe(5);
  expect(await usher.metric('usher_wasm_policy_duration_seconds_count', { policy: 'probe', result: 'allowed' })).toBe(
    3,
  );
});

test("a group's member that is stopped at its deadline does not make !member() true", async () => {
  const { apiVersion, metadata, spec } = wasmPolicy('group');
  const policies = { member: { module: spec.module, timeoutEvalSeconds: 2 } };
  const group = {
    ...{ apiVersion, kind: 'ClusterAdmissionPolicyGroup', metadata },
    spec: { rules: spec.rules, policies, expression: '!member()', message: 'no' },
  };
  const { ask } = await serve({ 'a.yaml': documents(group), 'policy.wasm': probe });
  expect(await ask('trap')).toMatchObject({ allowed: true });
  expect((await ask('loop')).status.message).toContain('its member member came to no verdict');
});

test('looping policies take neither every thread nor the whole queue, and a hang-up frees theirs', async () => {
  const only = (name: string, spec: object) => wasmPolicy(name, { objectSelector: { matchLabels: { name } }, ...spec });
  const loopers = ['a', 'b', 'c'];
  const policies = [
    ...loopers.map((name) => only(name, { timeoutEvalSeconds: 30, timeoutSeconds: 30 })),
    only('healthy', { failurePolicy: 'Ignore' }),
  ];
  const files = { 'a.yaml': documents(...policies), 'policy.wasm': probe };
  const { usher } = await serve(files, '--wasm-workers', '2', '--wasm-queue', '4');
  const requestFor = (policy: string, name: string) => podRequest({ metadata: { labels: { name: policy } } }, { name });
  const hangUp = new AbortController();
  const loop = (policy: string) => {
    const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: requestFor(policy, 'loop') };
    const options = { method: 'POST', body: JSON.stringify(review), signal: hangUp.signal };
    void fetch(`${usher.url}/validate`, options).catch(() => undefined);
  };
  const calls = (result: string) => usher.metric('usher_sandbox_calls_total', { result });
  const verdictOf = async (policy: string) =>
    (await usher.review('/validate', requestFor(policy, 'error'))).body.response.status?.message ?? 'allowed';

  [...loopers, ...loopers, ...loopers].forEach(loop);
  await until(async () => (await calls('overloaded')) && (await usher.metric('usher_sandbox_workers')) === 2);
  await until(async () => {
    loopers.forEach(loop);
    return (await usher.metric('usher_sandbox_queued_calls')) === 4;
  });
  for (let turn = 0; turn < 3; turn++) expect(await verdictOf('healthy')).toContain('my own cause');

  hangUp.abort();
  await until(async () => (await usher.metric('usher_sandbox_queued_calls')) === 0, 10_000);
  for (const policy of loopers) expect(await verdictOf(policy)).toContain('my own cause');
  expect(await calls('canceled')).toBeGreaterThan(1);
  expect(await calls('timeout')).toBeUndefined();
});

test('an int64 passes from the review through a guest to the patch', async () => {
  const { usher } = await serve({ 'a.yaml': documents(wasmPolicy('probe', { mutating: true })), 'policy.wasm': probe });
  const request = podRequest({ spec: { kept: 'INT64' } }, { name: 'answer' });
  request.options = { accepted: true, mutated_object: { ...request.object, spec: { kept: 'INT64', added: 'INT64' } } };
  const review = JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
  const { body } = await usher.call('/mutate', { body: review.replaceAll('"INT64"', '9223372036854775807') });
  expect(atob(body.response.patch)).toBe('[{"op":"add","path":"/spec/added","value":9223372036854775807}]');
});

test('workers start with the first Wasm policy; a changed module goes live, and a broken one does not', async () => {
  const { folder, usher, ask } = await serve({ 'cel.yaml': podPolicy('any', 'true'), 'policy.wasm': probe });
  expect(await ask('trap')).toMatchObject({ allowed: true });
  expect(await usher.metric('usher_sandbox_workers')).toBe(0);

  replaceFile(join(folder, 'a.yaml'), documents(wasmPolicy('probe')));
  await until(async () => !(await ask('trap')).allowed);
  expect(await usher.metric('usher_sandbox_workers')).toBeGreaterThan(0);

  replaceFile(join(folder, 'policy.wasm'), await buildProbe((source) => source.replace('my own cause', 'a new cause')));
  await until(async () => (await ask('error')).status.message.includes('a new cause'));

  replaceFile(join(folder, 'policy.wasm'), 'not a module');
  await until(() => usher.output.stderr.includes('not a WebAssembly module'));
  expect((await ask('error')).status.message).toContain('a new cause');
});

test("refused settings fail lint and the load, with the guest's message", async () => {
  const policy = `apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata: { name: probe }
spec:
  module: file://policy.wasm
  mutating: false
  rules: [{ apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }]
  settings: { answer: { valid: false, message: name at least one registry } }
`;
  const folder = scratch({ 'a.yaml': policy, 'policy.wasm': probe });
  const lint = await runUsher(['lint', '--manifests', folder, '--output', 'json']);
  expect(lint.code).toBe(1);
  expect(JSON.parse(lint.stdout).problems.filter(({ severity }) => severity === 'error')).toMatchObject([
    {
      file: join(folder, 'a.yaml'),
      line: 8,
      field: 'spec.settings',
      message: expect.stringContaining('name at least one registry'),
    },
  ]);
  const load = await runUsher(['serve', '--manifests', folder, '--insecure-http', '--listen', '127.0.0.1:0']);
  expect(load).toMatchObject({ code: 1, stderr: expect.stringContaining('name at least one registry') });
});

test('a module comes over HTTPS only from a trusted server, and is never followed to plain HTTP', async () => {
  const tls = await makeCertificates();
  const server = await startTlsServer(tls, (_body, { url }, response) => {
    const location = { '/moved': '/policy.wasm', '/plain': server.url.replace('https', 'http') }[url];
    if (location) response.writeHead(302, { location }).end();
    else response.end(probe);
  });
  onTestFinished(server.stop);
  const lint = (path: string, NODE_EXTRA_CA_CERTS: string) => {
    const folder = scratch({ 'a.yaml': documents(wasmPolicy('probe', { module: server.url + path })) });
    return runUsher(['lint', '--manifests', folder, '--output', 'json'], { env: { NODE_EXTRA_CA_CERTS } });
  };
  expect(await lint('/moved', tls.files.ca)).toMatchObject({ code: 0 });
  expect(await lint('/plain', tls.files.ca)).toMatchObject({ code: 1, stdout: expect.stringContaining('not HTTPS') });
  expect(await lint('/moved', '')).toMatchObject({ code: 1, stdout: expect.stringContaining('certificate') });
});

test('a start outlasts a 429 from the registry, and waits out its Retry-After', async () => {
  const layers = [{ mediaType: 'application/vnd.wasm.content.layer.v1+wasm', digest: digestOf(probe) }];
  const arrivals: number[] = [];
  const registry = createServer(({ url }, response) => {
    if (arrivals.push(performance.now()) === 1) response.writeHead(429, { 'retry-after': 1 }).end();
    else response.end(url.includes('/manifests/') ? JSON.stringify({ layers }) : probe);
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => registry.close().closeAllConnections());
  const module = `registry://127.0.0.1:${registry.address().port}/policy:v1`;
  const { ask } = await serve({ 'a.yaml': documents(wasmPolicy('probe', { module })) });
  expect((await ask('error')).status.message).toContain('my own cause');
  expect(arrivals[1] - arrivals[0]).toBeGreaterThan(990);
});
