import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as testing from '@usher/testing';
import { documents, freePort, POD_RULE, podPolicy, podRequest, program, scratch, until } from '@usher/testing';
import { beforeAll, expect, test } from 'vitest';
import {
  accessReview,
  authorizationFile,
  authorizationPolicy,
  webhookAuthorizer,
} from './test-support/authorization.ts';
import { ALERTS_FILE, dashboardQueries, prometheusAt, rules } from './test-support/monitoring.ts';
import { buildWasmExample } from './test-support/wasm-example.ts';

let query: ReturnType<typeof prometheusAt>;

/** A real Prometheus scrapes a fleet that has a cluster, and a hook of each kind that fails open. */
beforeAll(async () => {
  const [api, nats, tls, example] = await Promise.all([
    testing.startApiServer(),
    testing.startNats(),
    testing.makeCertificates(),
    buildWasmExample(),
  ]);
  const broken = await testing.startTlsServer(tls, (_body, _request, response) => void response.writeHead(400).end());
  const hooks = documents(
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'broken.static.k8s.io' },
      webhooks: [
        {
          name: 'broken.example.com',
          clientConfig: { url: broken.url, caBundle: tls.caBundle },
          rules: [POD_RULE],
          failurePolicy: 'Ignore',
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
        },
      ],
    },
    {
      apiVersion: 'policies.kubewarden.io/v1',
      kind: 'ClusterAdmissionPolicy',
      metadata: { name: 'unanswered' },
      spec: {
        module: `file://${example}/policy.wasm`,
        rules: [POD_RULE],
        failurePolicy: 'Ignore',
        mutating: true,
        settings: { required_drop_capabilities: ['BPF'] },
      },
    },
  );
  const manifests = scratch({
    'hooks.yaml': hooks,
    'erring.yaml': podPolicy('erring', 'object.missing == 1', 'never shown', { failurePolicy: 'Ignore' }),
    'exception.yaml': documents({
      apiVersion: 'usher/v1',
      kind: 'Exception',
      metadata: { name: 'elsewhere' },
      spec: {
        policies: ['unanswered'],
        match: { namespaces: ['other'] },
        expires: '2999-01-01T00:00:00Z',
        reason: 'a series',
      },
    }),
    'no-bob.yaml': documents(authorizationPolicy('no-bob', 'Deny', "request.user == 'bob'")),
  });
  const authorizers = authorizationFile(webhookAuthorizer('broken', broken.url, tls, { failurePolicy: 'NoOpinion' }));
  const launch = (role: string, ...args: string[]) =>
    testing.startUsher([role, '--nats-url', nats.url, ...args], { tls });
  const sources = ['--manifests', manifests, '--authorization-config', authorizers, '--api-policies'];
  const [evaluator, aggregator] = await Promise.all([
    launch('evaluator'),
    launch('aggregator'),
    launch('dispatcher'),
    launch('watcher', ...sources, '--kubeconfig', api.kubeconfig),
  ]);

  // With no sandbox yet, the Wasm policy fails open.
  await until(async () => (await evaluator.review('/admit', podRequest())).body.response.allowed);
  for (const user of ['jane', 'bob']) {
    await evaluator.call('/authorize', accessReview({ user, nonResourceAttributes: { path: '/', verb: 'get' } }));
  }
  await launch('sandbox');

  // Only the aggregator is scraped here. The compose file's test scrapes every member.
  const folder = scratch();
  const targets = [new URL(aggregator.url).host];
  const job = {
    job_name: 'usher',
    scheme: 'https',
    tls_config: { ca_file: tls.files.ca },
    static_configs: [{ targets }],
  };
  const global = { scrape_interval: '2s', evaluation_interval: '2s' };
  writeFileSync(join(folder, 'config'), JSON.stringify({ global, rule_files: [ALERTS_FILE], scrape_configs: [job] }));
  const port = await freePort();
  testing.start(program('prometheus'), [
    `--config.file=${folder}/config`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=127.0.0.1:${port}`,
  ]);
  query = prometheusAt(port);
  await until(async () => (await query('usher_config_info{role="sandbox"}')).length, 120_000);
});

test('every metric that a rule or the dashboard names is scraped, with the labels that they ask for', async () => {
  const expressions: string[] = [...rules().map(({ expr }) => expr), ...dashboardQueries()];
  const selectors = expressions.flatMap((expr) => [
    ...expr.matchAll(/\b((?:usher|apiserver|process)[_:][\w:]+)(?:\{(.*?)\})?/g),
  ]);
  const withLabels = selectors.map(([, name, matchers = '']) => {
    // Prometheus itself adds the namespace.
    const labels = [...matchers.matchAll(/(\w+)[=!]/g)]
      .map(([, label]) => label)
      .filter((label) => label !== 'namespace');
    return `${name}{${labels.map((label) => `${label}!=""`)}}`;
  });
  expect(new Set(selectors.map(([, name]) => name)).size).toBeGreaterThan(20);
  const missing = async () => {
    const counts = await Promise.all(withLabels.map(async (selector) => (await query(selector)).length));
    return withLabels.filter((_, i) => counts[i] === 0);
  };
  await expect.poll(missing, { timeout: 30_000, interval: 1000 }).toEqual([]);
});

test('every query of the dashboard has data', async () => {
  const empty = async () => {
    const results = await Promise.all(dashboardQueries().map(query));
    return dashboardQueries().filter((_, i) => results[i]!.length === 0);
  };
  await expect.poll(empty, { timeout: 30_000, interval: 1000 }).toEqual([]);
});

test('the first failure of each kind of hook fires the fail-open alert', async () => {
  const firing = async () =>
    (await query('ALERTS{alertname="UsherFailingOpen"}'))
      .map(({ metric }) => `${metric['kind']} ${metric['hook']}`)
      .sort();
  await expect
    .poll(firing, { timeout: 30_000, interval: 1000 })
    .toEqual([
      'Wasm policy unanswered',
      'authorizer broken',
      'policy erring.static.k8s.io',
      'webhook broken.example.com',
    ]);
});
