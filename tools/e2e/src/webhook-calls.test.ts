import { once } from 'node:events';
import { join } from 'node:path';
import { documents, makeCertificates, replaceFile, runUsher, scratch } from '@usher/testing';
import { startTlsServer, startUsher, until } from '@usher/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { patchText, requestFor } from './test-support/webhook-reviews.ts';
import {
  CONFIG_MAP_RULE,
  configMap,
  patching,
  POLICIES,
  reply,
  selecting,
  TYPES,
} from './test-support/webhook-scenarios.ts';
import { webhook, webhookConfiguration } from './test-support/webhook-scenarios.ts';

const tls = await makeCertificates();
let server, usher;

/** What each path does now. A test sets its own before it sends a review. */
const handlers = {};
const hook = (path, label, fields) =>
  webhook(`${path}.hooks.example.com`, `${server.url}/${path}`, tls.caBundle, { ...selecting(label), ...fields });
const admit = async (label, fields, route = '/admit') =>
  (await usher.review(route, requestFor(configMap(label), fields))).body.response;
const allowing = (response) => (review) => reply(review, response);

const HANGS = TYPES.flatMap((type) => POLICIES.map((policy) => [type, policy, `hang-${type}-${policy.toLowerCase()}`]));
const hanging = (wanted) =>
  HANGS.filter(([type]) => type === wanted).map(([, failurePolicy, name]) =>
    hook(name, name, { failurePolicy, timeoutSeconds: 30 }),
  );
const MANY = Array.from({ length: 12 }, (_, i) => `many-${i}`);

beforeAll(async () => {
  const route = (body, request, response) =>
    handlers[request.url.split(/[/?]/)[1]](JSON.parse(body), { body, request, response });
  server = await startTlsServer(tls, route, { requestCert: true, rejectUnauthorized: false, ca: tls.ca });
  const mutating = [
    hook('one', 'one', { rules: [{ ...CONFIG_MAP_RULE, resources: ['configmaps', 'secrets'] }], timeoutSeconds: 7 }),
    hook('early', 'pair', { reinvocationPolicy: 'IfNeeded' }),
    hook('late', 'pair', { reinvocationPolicy: 'IfNeeded' }),
    hook('relabelled', 'relabelled'),
    hook('conditional', 'conditional', { matchConditions: [{ name: 'on', expression: 'object.data.on == "yes"' }] }),
    ...hanging('mutating'),
  ];
  const validating = [
    hook('witness', 'pair'),
    hook('slow', 'race'),
    hook('quick', 'race'),
    ...MANY.map((name) => hook(name, 'many')),
    ...hanging('validating'),
  ];
  const files = {
    'hooks.yaml': documents(
      webhookConfiguration('mutating', 'm', mutating),
      webhookConfiguration('validating', 'v', validating),
    ),
  };
  usher = await startUsher(['serve', '--manifests', scratch(files)]);
});
afterAll(() => Promise.all([usher?.stop(), server?.stop()]));

test("a call looks like kube-apiserver's, and connections are reused", async () => {
  const calls = [];
  handlers.one = (review, { request }) => (
    calls.push({ review, request, port: request.socket.remotePort }),
    reply(review)
  );
  const request = requestFor(configMap('one'), { dryRun: true });
  for (let i = 0; i < 3; i++) await usher.review('/mutate', request);

  expect(calls[0].request).toMatchObject({
    method: 'POST',
    url: '/one?timeout=7s',
    headers: { 'user-agent': 'kube-apiserver-admission' },
  });
  expect(calls[0].request.headers.authorization).toBeUndefined();
  expect(calls[0].review).toMatchObject({
    apiVersion: 'admission.k8s.io/v1',
    request: { ...request, uid: expect.any(String) },
  });
  expect(new Set([request.uid, ...calls.map(({ review }) => review.request.uid)]).size).toBe(4);
  expect(new Set(calls.map(({ port }) => port)).size).toBe(1);
});

describe('mutating webhooks', () => {
  const run = async (early, late) => {
    const seen = [];
    const recording = (name, response) => (review) => (seen.push(name), reply(review, response));
    Object.assign(handlers, { early: recording('early', early), late: recording('late', late) });
    Object.assign(handlers, { relabelled: recording('relabelled'), witness: recording('witness') });
    await admit('pair');
    return seen;
  };
  const add = patching([{ op: 'add', path: '/data/added', value: 'yes' }]);

  test('are called again only after a later change', async () => {
    expect(await run(add, {})).toEqual(['early', 'late', 'witness']);
    expect(await run({}, add)).toEqual(['early', 'late', 'early', 'witness']);
    expect(await run(add, add)).toEqual(['early', 'late', 'witness']);
  });

  test('are matched against the object as patched so far', async () => {
    const relabel = patching([{ op: 'replace', path: '/metadata/labels/scenario', value: 'relabelled' }]);
    expect(await run(relabel, {})).toEqual(['early', 'relabelled']);
  });

  test('stop at the first refusal', async () => {
    expect(await run({ allowed: false }, {})).toEqual(['early']);
  });

  test('follow their matchConditions', async () => {
    handlers.conditional = allowing({ warnings: ['called'] });
    const given = (data) => admit('conditional', { object: { ...configMap('conditional'), data } });
    expect((await given({ on: 'yes' })).warnings).toEqual(['called']);
    expect(await given({ on: 'no' })).toEqual({ uid: expect.any(String), allowed: true });
    expect((await given({})).status.code).toBe(403);
  });

  test('cannot patch a DELETE', async () => {
    handlers.one = allowing(add);
    const response = await admit('one', { operation: 'DELETE', object: null, oldObject: configMap('one') });
    expect(response.status).toMatchObject({
      code: 500,
      message: expect.stringContaining('attempted to modify the object'),
    });
  });

  test("fail by their failurePolicy when a patch passes Usher's own limit", async () => {
    handlers.one = allowing(patching(Array(10_001).fill({ op: 'add', path: '/data/a', value: '' })));
    expect((await admit('one')).status.message).toMatch(/failed calling webhook "one.*over the limit of 10000/);
  });
});

describe('validating webhooks', () => {
  test('run together', async () => {
    const waiting = [];
    for (const name of MANY) {
      handlers[name] = async (review) => {
        await new Promise((release) => waiting.push(release) === MANY.length && waiting.forEach((each) => each()));
        return reply(review);
      };
    }
    expect((await admit('many')).allowed).toBe(true);
    expect(usher.output.stderr).not.toContain('MaxListeners');
  });

  test('answer with the denial that came first, and list the others', async () => {
    const denied = (name) =>
      usher.metric('apiserver_admission_webhook_rejection_count', { name: `${name}.hooks.example.com` });
    const details = { name: 'thing', retryAfterSeconds: 3, causes: [{ field: 'data.given', message: 'is wrong' }] };
    handlers.quick = allowing({ allowed: false, status: { message: 'quick says no', details } });
    handlers.slow = async (review) => (
      await until(() => denied('quick')),
      reply(review, { allowed: false, status: { message: 'slow says no' } })
    );
    const { status } = await admit('race');
    expect(status.message).toBe('admission webhook "quick.hooks.example.com" denied the request: quick says no');
    expect(status.details).toMatchObject({ name: 'thing', retryAfterSeconds: 3 });
    expect(status.details.causes).toContainEqual(details.causes[0]);
    expect(JSON.stringify(status.details.causes)).toContain('slow says no');
  });
});

describe('audit annotations', () => {
  const secretPatch = patching([{ op: 'add', path: '/data/password', value: btoa('hunter2') }]);

  test("are kept under the webhook's name if their key is valid", async () => {
    const auditAnnotations = { ok: '1', 'with/slash': '2', '-edge': '3', ['k'.repeat(64)]: '4' };
    handlers.one = allowing({ allowed: false, auditAnnotations });
    const own = Object.entries((await admit('one')).auditAnnotations).filter(([key]) => key.startsWith('one.'));
    expect(own).toEqual([['one.hooks.example.com/ok', '1']]);
  });

  test("never hold a Secret's patch, nor any patch for kube-apiserver to log with the metadata", async () => {
    handlers.one = allowing(secretPatch);
    const secret = (await usher.review('/admit', requestFor({ ...configMap('one'), kind: 'Secret' }))).body.response;
    for (const response of [secret, await admit('one', {}, '/mutate')]) {
      expect(patchText(response)).toContain(btoa('hunter2'));
      expect(JSON.stringify(response.auditAnnotations)).not.toContain(btoa('hunter2'));
    }
  });
});

describe('the deadline', () => {
  test.concurrent.for(HANGS)(
    'cuts a %s webhook under %s short, and leaves time to answer',
    async ([, policy, name], { expect }) => {
      let asked;
      handlers[name] = (_review, { request }) => void (asked = request.url);
      // The webhook's own timeout is 30 s, so only the caller's can bring an answer before this test gives up.
      const review = {
        apiVersion: 'admission.k8s.io/v1',
        kind: 'AdmissionReview',
        request: requestFor(configMap(name)),
      };
      const { response } = (
        await usher.call('/admit?timeout=4s', { body: review, signal: AbortSignal.timeout(10_000) })
      ).body;
      expect(asked).toMatch(/\?timeout=[1-4]s$/);
      expect(response.allowed).toBe(policy === 'Ignore');
      if (policy === 'Fail') expect(response.status.message).toContain('context deadline exceeded');
    },
  );

  test('a caller who hangs up ends the call, and no failure is counted', async () => {
    const name = 'hang-mutating-ignore';
    const labels = { name: `${name}.hooks.example.com` };
    const count = async (metric) => (await usher.metric(`apiserver_admission_webhook_${metric}`, labels)) ?? 0;
    const [calls, failedOpen] = [await count('request_total'), await count('fail_open_count')];

    const caller = new AbortController();
    const ended = new Promise((resolve) => {
      handlers[name] = (_review, { response }) => (
        resolve(once(response, 'close', { signal: AbortSignal.timeout(15_000) })),
        caller.abort()
      );
    });
    const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: requestFor(configMap(name)) };
    await expect(usher.call('/admit', { body: review, signal: caller.signal })).rejects.toThrow();
    await ended;
    await until(async () => (await count('request_total')) === calls + 1);
    expect(await count('fail_open_count')).toBe(failedOpen);
  });
});

describe('credentials', () => {
  const admissionConfiguration = (kubeconfig) => {
    const folder = scratch({
      'mutating/hooks.yaml': documents(webhookConfiguration('mutating', 'm', [hook('one', 'one')])),
      'validating/hooks.yaml': documents(webhookConfiguration('validating', 'v', [hook('witness', 'one')])),
      ...Object.fromEntries(
        Object.entries(kubeconfig).map(([type, users]) => [`${type}.kubeconfig`, documents({ users })]),
      ),
    });
    const plugins = TYPES.map((type) => ({
      name: type === 'mutating' ? 'MutatingAdmissionWebhook' : 'ValidatingAdmissionWebhook',
      configuration: {
        apiVersion: 'apiserver.config.k8s.io/v1',
        kind: 'WebhookAdmissionConfiguration',
        kubeConfigFile: join(folder, `${type}.kubeconfig`),
        staticManifestsDir: join(folder, type),
      },
    }));
    const file = join(folder, 'admission.yaml');
    replaceFile(file, documents({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration', plugins }));
    return ['serve', '--admission-control-config-file', file];
  };

  test("come from each plugin's own kubeConfigFile, and are never logged", async () => {
    const seen = {};
    const recording =
      (name) =>
      (review, { request }) => {
        seen[name] = {
          authorization: request.headers.authorization,
          client: request.socket.getPeerCertificate().subject?.CN,
        };
        return reply(review);
      };
    Object.assign(handlers, { one: recording('mutating'), witness: recording('validating') });
    const own = await startUsher([
      ...admissionConfiguration({
        mutating: [
          { name: '*', user: { token: 'fallback' } },
          { name: new URL(server.url).host, user: { token: 'exact-token' } },
        ],
        validating: [
          { name: '*', user: { 'client-certificate': tls.files.clientCert, 'client-key': tls.files.clientKey } },
        ],
      }),
      '--log-level=debug',
    ]);
    await own.review('/admit', requestFor(configMap('one'))).finally(own.stop);
    expect(seen).toEqual({ mutating: { authorization: 'Bearer exact-token' }, validating: { client: 'test-client' } });
    expect(own.output.stderr).not.toContain('exact-token');
  });

  test('a kubeConfigFile that cannot be read stops the start', async () => {
    const { code, stderr } = await runUsher([
      ...admissionConfiguration({ mutating: [] }),
      '--insecure-http',
      '--listen=127.0.0.1:0',
    ]);
    expect(code).not.toBe(0);
    expect(stderr).toContain('validating.kubeconfig: unable to read the kubeconfig');
  });
});
