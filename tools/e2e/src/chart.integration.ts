import { createPublicKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, POD_RULE, podPolicy, ROOT, runUsher, scratch } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { authorizationPolicy } from './test-support/authorization.ts';
import { CHART, EXAMPLES, helm, manifestsIn, render, template } from './test-support/chart.ts';
import { named, parseObjects, secretText, volumeFiles, type Rendered } from './test-support/local-pod.ts';

const podOf = (objects: Rendered[], name: string) => named(objects, 'Deployment', name).spec.template.spec;

const AUTHORIZING = { files: { 'a.yaml': documents(authorizationPolicy('a', 'Deny', 'false')) } };
const MOUNTING = { extraVolumeMounts: [{ name: 'wasm', mountPath: '/wasm' }] };
function wasmAt(module: string) {
  const head = { apiVersion: 'policies.kubewarden.io/v1', kind: 'ClusterAdmissionPolicy', metadata: { name: 'a' } };
  return { files: { 'a.yaml': documents({ ...head, spec: { module, rules: [POD_RULE] } }) } };
}

test.each(['single', 'fleet'])('helm lint passes the %s shape', async (shape) => {
  const values = { shape, monitoring: { podMonitor: true, prometheusRule: true, dashboard: true } };
  expect(await helm(['lint', '--strict', CHART], values)).toMatchObject({ code: 0, stderr: '' });
});

test("the chart's NATS permissions are those of deploy/nats", () => {
  const original = readFileSync(join(ROOT, 'deploy/nats/permissions.conf'), 'utf8');
  expect(readFileSync(join(CHART, 'files/permissions.conf'), 'utf8')).toBe(original);
});

test.each([
  [{ image: {} }, 'set image.repository'],
  [{ shape: 'flock' }, 'shape'],
  [{ evaluator: { replica: 3 } }, 'replica'],
  [{ manifests: { files: { pods: 'a file that Usher would not read' } } }, 'pods'],
  [{ manifests: { files: { 'pods.yaml': 'kind: [' } } }, 'pods.yaml does not parse'],
  [{ manifests: { files: { 'pods.yaml': '' }, existingConfigMap: 'mine' } }, 'not both'],
  [{ shape: 'fleet', nats: { url: 'tls://nats.example.com' } }, 'set nats.existingSecret'],
  [{ tls: { source: 'secret', existingSecret: 'mine' } }, 'set tls.caBundle'],
  [{ policies: null }, 'use --reset-then-reuse-values'],
  [{ policies: { git: { path: 'policies' } } }, 'no effect without its repo'],
  [{ registration: { managed: true, validating: { timeoutSeconds: 5 } } }, 'no effect with registration.managed'],
  [{ hostNetwork: true }, "10250 is the kubelet's"],
  [{ commonLabels: { 'app.kubernetes.io/name': 'other' } }, 'app.kubernetes.io/name'],
  [{ manifests: AUTHORIZING }, 'set authorization.registered'],
  [{ policies: wasmAt('file://policy.wasm') }, '/etc/usher/policies/policy.wasm, which is not mounted'],
  [{ manifests: wasmAt('file:///wasm-too/a.wasm'), serve: MOUNTING }, 'not mounted: add it to serve.extraVolumeMounts'],
  [
    { shape: 'fleet', manifests: wasmAt('registry://a.example.com/a'), sandbox: { replicas: 0 } },
    'sandbox.replicas is 0',
  ],
])('the values %j are refused', async (values, message) => {
  expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test('what those refusals ask for is enough', async () => {
  const values = {
    manifests: AUTHORIZING,
    authorization: { registered: true },
    policies: wasmAt('file:///wasm/a.wasm'),
  };
  expect(podOf(await render({ ...values, serve: MOUNTING }), 'usher').containers[0].args).toEqual(
    expect.arrayContaining(['--manifests=/etc/usher/manifests', '--policies=/etc/usher/policies']),
  );
});

test('values that the first chart took still render', async () => {
  const unused = { tls: { existingSecret: 'mine' }, nats: { url: 'tls://nats.example.com' } };
  const { code, stdout } = await helm(['install', 'usher', CHART, '--namespace', 'a', '--dry-run=client'], unused);
  expect([code, stdout.match(/WARNING: \S+/g)]).toEqual([0, ['WARNING: nats.url', 'WARNING: tls.existingSecret']]);
  const image = { repository: 'registry.example.com/usher', moduleDirs: ['/wasm'] };
  const objects = await render({ image, manifests: wasmAt('file:///wasm/a.wasm') });
  expect(named(objects, 'NetworkPolicy', 'usher').spec.ingress[0]).toEqual({ ports: [{ port: 'https' }] });
});

test("the chart's CRDs are those that usher registration prints", async () => {
  const { stdout } = await runUsher(['registration', 'crds']);
  expect(parseObjects(readFileSync(join(CHART, 'files/report-crds.yaml'), 'utf8'))).toEqual(parseObjects(stdout));
});

test('the defaults suit GKE and AKS, and hostNetwork suits EKS', async () => {
  const objects = await render({ manifests: { files: manifestsIn(EXAMPLES) } });
  expect(podOf(objects, 'usher')).toMatchObject({
    priorityClassName: 'usher',
    containers: [{ ports: [{ containerPort: 10250 }] }],
  });
  for (const half of ['Mutating', 'Validating']) {
    const { annotations } = named(objects, `${half}WebhookConfiguration`, 'usher').metadata;
    expect(annotations).toEqual({ 'admissions.enforcer/disabled': 'true' });
  }

  const fleet = await render({ shape: 'fleet', hostNetwork: true, evaluator: { port: 9443 } });
  expect(podOf(fleet, 'usher-evaluator')).toMatchObject({ hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' });
  expect(podOf(fleet, 'usher-watcher')).not.toHaveProperty('hostNetwork');
  expect(named(fleet, 'NetworkPolicy', 'usher-nats').spec.ingress).toEqual([{ ports: [{ port: 4222 }] }]);
});

test('labels reach every object and Pod, but no selector', async () => {
  const values = {
    shape: 'fleet',
    audit: { enabled: true },
    commonLabels: { team: 'a' },
    defaults: { podLabels: { mesh: 'off' } },
  };
  for (const { metadata, spec } of await render(values)) {
    expect(metadata.labels).toMatchObject({ team: 'a' });
    if (spec?.template) expect(spec.template.metadata.labels).toMatchObject({ team: 'a', mesh: 'off' });
    expect(JSON.stringify(spec?.selector ?? {})).not.toMatch(/team|mesh/);
  }
});

test('git-sync fills the folder that the watcher reads, and egress can be limited', async () => {
  const git = { repo: 'https://git.example.com:8443/policies.git', path: 'prod/' };
  const objects = await render({ policies: { git }, networkPolicy: { outsideEgress: [{ ports: [{ port: 5000 }] }] } });
  const { initContainers, containers } = podOf(objects, 'usher');
  expect(containers[0].args.filter((arg: string) => /^--(policies|manifests)/.test(arg))).toEqual([
    '--policies=/etc/usher/git/current/prod',
  ]);
  for (const { args } of [initContainers[0], containers[1]]) {
    expect(args).toEqual(expect.arrayContaining([`--repo=${git.repo}`, '--root=/etc/usher/git', '--link=current']));
  }
  const { egress } = named(objects, 'NetworkPolicy', 'usher').spec;
  expect(egress.flatMap(({ ports }: Rendered) => ports.map(({ port }: Rendered) => port))).toEqual([
    53, 53, 443, 6443, 8443, 5000,
  ]);
});

test('each service has its own replicas and tag, and sees only its own secrets', async () => {
  const objects = await render({ shape: 'fleet', sandbox: { replicas: 0, imageTag: 'older' } });
  expect(named(objects, 'Deployment', 'usher-sandbox').spec.replicas).toBe(0);
  expect(podOf(objects, 'usher-sandbox').containers[0].image).toBe('registry.example.com/usher:older');
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(podOf(objects, 'usher-evaluator').containers[0].image).toBe(`registry.example.com/usher:${version}`);

  const roles = ['watcher', 'evaluator', 'dispatcher', 'sandbox', 'aggregator'];
  const holders = (secret: string, key: string) =>
    roles.filter((role) =>
      podOf(objects, `usher-${role}`)
        .volumes.flatMap((volume: Rendered) => Object.values(volumeFiles(volume, objects)))
        .includes(secretText(objects, secret, key)),
    );
  for (const role of roles) expect(holders('usher-nats', role)).toEqual([role]);
  expect(holders('usher-signing', 'signing.pem')).toEqual(['watcher']);
  expect(holders('usher-tls', 'tls.key')).toEqual(['evaluator']);
  expect(holders('usher-nats-tls', 'tls.key')).toEqual([]);
  const withToken = roles.filter((role) => podOf(objects, `usher-${role}`).automountServiceAccountToken);
  expect(withToken).toEqual(['watcher', 'evaluator']);
});

test('the keys and certificates that the chart makes belong together', async () => {
  const objects = await render({ shape: 'fleet', manifests: { files: manifestsIn(EXAMPLES) } });
  const publicKey = createPublicKey(secretText(objects, 'usher-signing', 'signing.pem'));
  expect(secretText(objects, 'usher-signing', 'verify.pem')).toBe(publicKey.export({ type: 'spki', format: 'pem' }));

  const { service, caBundle } = named(objects, 'ValidatingWebhookConfiguration', 'usher').webhooks[0].clientConfig;
  const served = new X509Certificate(secretText(objects, 'usher-tls', 'tls.crt'));
  expect(served.verify(new X509Certificate(atob(caBundle)).publicKey)).toBe(true);
  expect(served.checkHost(`${service.name}.${service.namespace}.svc`)).toBeDefined();
  const { ports, selector } = named(objects, 'Service', service.name).spec;
  const evaluator = named(objects, 'Deployment', 'usher-evaluator').spec.template;
  expect(evaluator.metadata.labels).toMatchObject(selector);
  expect(ports).toMatchObject([{ port: service.port, targetPort: evaluator.spec.containers[0].ports[0].name }]);

  expect(evaluator.spec.containers[0].args).toContain('--nats-url=tls://usher-nats.usher-system.svc:4222');
  const nats = new X509Certificate(secretText(objects, 'usher-nats-tls', 'tls.crt'));
  expect(nats.checkHost('usher-nats.usher-system.svc')).toBeDefined();
});

test('with cert-manager, it injects the CA and its own Pods are exempt', async () => {
  const objects = await render({ tls: { source: 'certManager' }, manifests: { files: manifestsIn(EXAMPLES) } });
  const { metadata, webhooks } = named(objects, 'ValidatingWebhookConfiguration', 'usher');
  expect(metadata.annotations).toMatchObject({ 'cert-manager.io/inject-ca-from': 'usher-system/usher' });
  expect(webhooks[0].clientConfig).not.toHaveProperty('caBundle');
  expect(webhooks[0].namespaceSelector.matchExpressions[0].values).toContain('cert-manager');
  const { secretName } = named(objects, 'Certificate', 'usher').spec;
  expect(podOf(objects, 'usher').volumes[0].secret.secretName).toBe(secretName);
  expect(objects.filter(({ kind }) => kind === 'Secret')).toEqual([]);
});

test('an external NATS replaces the bundled one', async () => {
  const nats = { url: 'tls://a.example.com:7422,tls://b.example.com', existingSecret: 'mine', credentials: 'creds' };
  const objects = await render({ shape: 'fleet', nats });
  expect(objects.filter(({ metadata }) => metadata.name.includes('nats'))).toEqual([]);
  expect(podOf(objects, 'usher-sandbox').containers[0].args).toEqual(
    expect.arrayContaining([`--nats-url=${nats.url}`, '--nats-creds-file=/etc/usher/fleet/nats-credentials']),
  );
  const { egress } = named(objects, 'NetworkPolicy', 'usher-sandbox').spec;
  expect(egress.slice(1)).toEqual([{ ports: [{ port: 7422 }, { port: 4222 }] }]);
});

describe('the chart registers what usher registration prints', () => {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'hooks.static.k8s.io' } };
  const webhook = (name: string, fields: object) => ({
    name: `${name}.example.com`,
    clientConfig: { url: 'https://127.0.0.1:1' },
    rules: [{ ...POD_RULE, resources: ['configmaps'] }],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    ...fields,
  });
  const namespaces = { ...POD_RULE, resources: ['namespaces'], scope: 'Cluster' };
  const hooks = documents(
    {
      ...head,
      kind: 'MutatingWebhookConfiguration',
      webhooks: [
        webhook('a', { timeoutSeconds: 4, reinvocationPolicy: 'IfNeeded', failurePolicy: 'Ignore' }),
        webhook('b', { timeoutSeconds: 5, sideEffects: 'NoneOnDryRun', failurePolicy: 'Ignore', rules: [namespaces] }),
      ],
    },
    {
      ...head,
      kind: 'ValidatingWebhookConfiguration',
      webhooks: [webhook('c', { matchPolicy: 'Exact' }), webhook('d', { matchPolicy: 'Exact', timeoutSeconds: 12 })],
    },
  );
  const cases: [string, Record<string, string>, boolean?][] = [
    ['the examples', manifestsIn(EXAMPLES)],
    ['webhooks', { 'hooks.yaml': hooks }],
    ['a policy that only warns', { 'warn.yaml': podPolicy('warn', 'true').replace('Deny', 'Warn') }],
    [
      'a lenient hook beside a strict one',
      { 'hooks.yaml': hooks, 'warn.yaml': podPolicy('warn', 'true').replace('Deny', 'Warn') },
    ],
    [
      'a policy that judges workloads',
      { 'a.yaml': podPolicy('a', 'true').replace('"metadata":{', '$&"annotations":{"usher/workloads":"true"},') },
    ],
    ['a policy with no binding', { 'unbound.yaml': podPolicy('unbound', 'true').split('---')[1]! }],
    ['a BOM, CRLF and empty documents', { 'a.yaml': `\ufeff---\n# a\n${hooks}---\n`.replaceAll('\n', '\r\n') }],
    ['API-based policies', manifestsIn(EXAMPLES), true],
  ];

  /** The two may differ in white space, in the order of rules, and in rules that others include. */
  function comparable(objects: Rendered[], kind: string) {
    return (named(objects, kind, 'usher').webhooks ?? []).map(
      ({ rules, clientConfig, matchConditions, ...rest }: Rendered) => {
        const requests: string[] = rules.flatMap(
          ({ apiGroups, apiVersions, resources, operations, scope = '*' }: Rendered) =>
            [apiGroups, apiVersions, resources, operations, [scope]].reduce((made, words) =>
              made.flatMap((start: string) => words.map((word: string) => `${start} ${word}`)),
            ),
        );
        return {
          ...rest,
          service: clientConfig.service,
          requests: requests.includes('* * */* * *') ? 'all' : new Set(requests),
          conditions: JSON.stringify(matchConditions)?.replace(/\s/g, ''),
        };
      },
    );
  }

  test.each(cases)('for %s', async (_, files, enabled = false) => {
    const flags = ['--manifests', scratch(files), '--service', 'usher', ...(enabled ? ['--api-policies'] : [])];
    const printed = await runUsher(['registration', ...flags]);
    expect(printed.code, printed.stderr).toBe(0);
    const rendered = await render({ manifests: { files }, apiPolicies: { enabled } });
    for (const kind of ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']) {
      expect(comparable(rendered, kind)).toEqual(comparable(parseObjects(printed.stdout), kind));
    }
  });
});
