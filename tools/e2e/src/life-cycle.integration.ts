import { join } from 'node:path';
import { documents, makeCertificates, POD_RULE, replaceFile, runUsher, scratch } from '@usher/testing';
import { sharedApiServer, startNats, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import { ADMISSION_API, boundPolicy, store } from './test-support/cluster.ts';
import { newKeys, startMember } from './test-support/fleet.ts';

const policy = (name: string, expression: string, message: string) =>
  documents(...boundPolicy(name, POD_RULE, { validations: [{ expression, message }] }));

const NO_HOST_NETWORK = policy('no-host-network', '!object.spec.?hostNetwork.orValue(false)', 'no host network');
const NO_HOST_PID = policy('no-host-pid', '!object.spec.?hostPID.orValue(false)', 'no host processes');

const exception = (namespace: string, expires: number) =>
  documents({
    apiVersion: 'usher/v1',
    kind: 'Exception',
    metadata: { name: 'node-agent' },
    spec: {
      policies: ['no-host-pid'],
      match: { namespaces: [namespace] },
      expires: new Date(expires).toISOString(),
      reason: 'Reads host processes until the new agent ships',
    },
  });

/** Preloaded in the evaluators, it puts their clock ahead by the milliseconds in a file, from the next SIGUSR2 on. */
const CLOCK = `
const { now } = Date;
let ahead = 0;
Date.now = () => now() + ahead;
process.on('SIGUSR2', () => (ahead = Number(require('node:fs').readFileSync(__dirname + '/ahead', 'utf8'))));`;

const DAY_MS = 86_400_000;

test('a rule is tried, excused, promoted, explained, outlives its exception and is rolled back', async () => {
  const [api, nats, tls] = await Promise.all([sharedApiServer(), startNats(), makeCertificates()]);
  const [monitoring, shop] = [await api.newNamespace(), await api.newNamespace()];
  const [folder, clock] = [scratch({ 'network.yaml': NO_HOST_NETWORK }), scratch({ 'clock.cjs': CLOCK })];
  const { sign, verify } = newKeys();
  const env = { NODE_OPTIONS: `--require ${join(clock, 'clock.cjs')}` };
  const startEvaluator = (id: string) => startMember(id, nats.url, [...verify, '--shadow-budget', '100'], { tls, env });
  const [evaluators] = await Promise.all([
    Promise.all(['evaluator-a', 'evaluator-b'].map(startEvaluator)),
    startMember('watcher', nats.url, ['--policies', folder, '--rollout', 'shadow', ...sign]),
    startMember('aggregator', nats.url, verify),
  ]);

  // Each team's requests go to an evaluator of its own, so the report must add them up.
  const webhooks = [monitoring, shop].map((namespace, index) => ({
    name: `${namespace}.example.com`,
    clientConfig: { url: `${evaluators[index]!.url}/validate`, caBundle: tls.caBundle },
    rules: [POD_RULE],
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    timeoutSeconds: 30,
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  }));
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  await store(api, head, { ...head, metadata: { name: shop }, webhooks });
  onTestFinished(
    async () => void (await api.call(`${ADMISSION_API}/v1/validatingwebhookconfigurations/${shop}`, { method: 'DELETE' })),
  );

  let pods = 0;
  const create = (namespace: string, fields: object, name = `pod-${++pods}`) =>
    api.call(`/api/v1/namespaces/${namespace}/pods`, {
      body: { metadata: { name }, spec: { containers: [{ name: 'app', image: 'app' }], ...fields } },
    });
  async function usher(...args: string[]) {
    const { code, stdout, stderr } = await runUsher([...args, '--nats-url', nats.url]);
    if (code === 2) throw new Error(stderr);
    return args.includes('json') ? JSON.parse(stdout) : stdout;
  }
  const status = () => usher('status', '--output', 'json');
  async function propose(name: string, text: string) {
    const tries = () => evaluators.map((each) => each.logs().filter(({ msg }) => msg === 'trying a candidate').length);
    const before = tries();
    replaceFile(join(folder, name), text);
    await until(() => tries().every((count, index) => count > before[index]!), 60_000);
    expect((await create(monitoring, { hostPID: true })).status).toBe(201);
    expect((await create(shop, {})).status).toBe(201);
    return until(() => status().then(({ candidate }) => candidate.reviews === 2 && candidate), 60_000);
  }
  await until(async () => (await create(shop, { hostNetwork: true })).status !== 201);
  const { version: first } = await status();

  // The rule enters as a candidate, and shows which team it would break.
  expect(await propose('pid.yaml', NO_HOST_PID)).toMatchObject({
    changed: 1,
    changes: [{ policy: 'no-host-pid', namespace: monitoring, type: 'denied', examples: [{ user: 'admin' }] }],
  });

  // That team gets a month's grace, and the rule is promoted.
  const harmless = await propose('exception.yaml', exception(monitoring, Date.now() + 30 * DAY_MS));
  expect(harmless).toMatchObject({ newlyDenied: 0, changes: [] });
  expect(await usher('promote', harmless.version, ...sign)).toContain('is live');
  expect((await create(monitoring, { hostPID: true })).status).toBe(201);
  expect(await usher('show', harmless.version)).toContain('added Exception node-agent');

  // Another team's developer has only the error, the namespace and the name.
  expect((await create(shop, { hostPID: true }, 'debugger')).body.message).toContain('no host processes');
  const denial = await until(async () => {
    const { decisions } = await usher('decisions', '--namespace', shop, '--output', 'json');
    return decisions.find(({ name }) => name === 'debugger');
  }, 60_000);
  expect(denial).toMatchObject({ allowed: false, version: harmless.version });
  expect(await usher('explain', denial.uid)).toMatch(/no-host-pid[^]*no host processes/);

  // The exception expires, with no swap.
  replaceFile(join(clock, 'ahead'), `${31 * DAY_MS}`);
  for (const { child } of evaluators) child.kill('SIGUSR2');
  await until(async () => (await create(monitoring, { hostPID: true })).body.message?.includes('no host processes'));
  expect((await status()).version).toBe(harmless.version);

  // The team was not ready, so the version is rolled back.
  expect(await usher('activate', first, ...sign)).toContain('is live');
  expect((await create(monitoring, { hostPID: true })).status).toBe(201);
  expect((await status()).history).toMatchObject([
    { version: first, cause: 'activate' },
    { version: harmless.version, cause: 'promote' },
    { version: first, cause: 'files' },
  ]);
});
