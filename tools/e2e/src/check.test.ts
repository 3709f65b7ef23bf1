import { join } from 'node:path';
import {
  documents,
  fixture,
  fixturePath,
  fixturePod,
  makeCertificates,
  POD_RULE,
  podPolicy,
  runUsher,
  scratch,
  startTlsServer,
} from '@usher/testing';
import { loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';

const twelveRules = scratch({ 'rules.yaml': fixture('pod-security.yaml') });
const policies = (...texts: string[]) => scratch({ 'policies.yaml': texts.join('') });
const check = (manifests: string, input: string, ...flags: string[]) =>
  runUsher(['check', '--manifests', manifests, ...flags, '-'], { input });
const report = async (...words: Parameters<typeof check>) => {
  const { stdout, stderr } = await check(...words, '--output', 'json');
  expect(stderr).toBe('');
  return JSON.parse(stdout);
};
const forResources = (apiGroups: string[], resources: string[], operations = ['*']) => ({
  matchConstraints: { resourceRules: [{ apiGroups, apiVersions: ['*'], operations, resources }] },
});

const pod = (name = 'web', spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name },
  spec: { containers: [{ name: 'app', image: 'app:1' }], ...spec },
});

function deploymentOf({ metadata: { labels }, spec }) {
  const template = { metadata: { labels }, spec };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web' },
    spec: { selector: { matchLabels: labels }, template },
  };
}

const DEPLOYMENT = `# A comment.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostPID: true
      containers: [{name: app, image: nginx, securityContext: {privileged: true}}]
`;

describe('verdicts', () => {
  it.each([
    ['the good Pod', documents(fixturePod('allowed', 'web')), 0],
    ['a Deployment of it', documents(deploymentOf(fixturePod('allowed', 'web'))), 0],
    ['the bad Pod', documents(fixturePod('denied', 'web')), 1],
    ['a Deployment of that', documents(deploymentOf(fixturePod('denied', 'web'))), 1],
  ])('judges %s', async (_, input, code) => {
    expect(await check(twelveRules, input)).toMatchObject({ code, stderr: '' });
  });

  it.each([
    ['pod-allowed.json', 0],
    ['pod-denied.json', 1],
  ] as const)('judges the review %s', async (name, code) => {
    expect(await runUsher(['check', '--manifests', twelveRules, fixturePath(name)])).toMatchObject({
      code,
      stderr: '',
    });
  });

  it('reports every violation with its place, policy, expression and message, and a mutation as a diff', async () => {
    const { code, stdout } = await check('examples/policies', DEPLOYMENT);
    expect(code).toBe(1);
    expect(stdout).toContain(`<stdin>:7: the Pod of Deployment default/web is denied
  warning from pinned-images.static.k8s.io: give these images a version or a digest: nginx
    expression: size(variables.unpinned) == 0
    in examples/policies/pinned-images.yaml:22
  denied by pod-security.static.k8s.io: privileged containers are not allowed: app
`);
    expect(stdout).toContain('denied by pod-security.static.k8s.io: hostNetwork, hostPID and hostIPC are not allowed');
    expect(stdout).toMatch(
      /mutated by default-seccomp[^]*\n +- +securityContext: \{\}\n[^]*\+ +type: RuntimeDefault\n/,
    );
    expect(stdout).toContain('Checked 1 object and 1 Pod of workloads: 1 allowed, 1 denied');
  });

  it('explains matches and the values of a failed expression', async () => {
    const manifests = policies(
      podPolicy('pull', "object.spec.containers[0].imagePullPolicy == 'Always'"),
      podPolicy('other', 'true', 'no', forResources(['apps'], ['deployments'])),
    );
    const { stdout } = await check(manifests, documents(pod()), '--explain');
    expect(stdout).toMatch(/imagePullPolicy = .IfNotPresent./);
    expect(stdout).toContain('pull.static.k8s.io matched');
    expect(stdout).toMatch(/other.static.k8s.io skipped: \w+/);
  });

  it('defaults what a mutation adds before it is validated', async () => {
    const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'inject.static.k8s.io' } };
    const expression = "[JSONPatch{op: 'add', path: '/spec/containers/-', value: {'name': 'proxy', 'image': 'proxy'}}]";
    const mutations = [{ patchType: 'JSONPatch', jsonPatch: { expression } }];
    const inject = documents(
      {
        ...head,
        kind: 'MutatingAdmissionPolicy',
        spec: { matchConstraints: { resourceRules: [POD_RULE] }, reinvocationPolicy: 'Never', mutations },
      },
      { ...head, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: head.metadata.name } },
    );
    const manifests = policies(inject, podPolicy('defaulted', "object.spec.containers[1].imagePullPolicy == 'Always'"));
    expect((await report(manifests, documents(pod()))).results).toMatchObject([
      {
        allowed: true,
        passed: ['inject.static.k8s.io', 'defaulted.static.k8s.io'],
        mutations: [{ patch: [{ path: '/spec/containers/1' }] }],
      },
    ]);
  });

  it('sets the operation, old object, user, groups and namespace', async () => {
    const messageExpression = `[request.operation, request.namespace, request.userInfo.username, request.userInfo.groups.join('+'),
      object == null ? 'none' : string(object.spec.hostname), oldObject == null ? 'none' : string(oldObject.spec.hostname)].join(' ')`;
    const manifests = policies(
      podPolicy('echo', '', '', {
        ...forResources([''], ['pods']),
        validations: [{ expression: 'false', messageExpression }],
      }),
    );
    const old = join(
      scratch({ 'old.yaml': documents(pod('other', { hostname: 'x' }), pod('web', { hostname: 'old' })) }),
      'old.yaml',
    );
    const echo = async (...flags: string[]) =>
      (await report(manifests, documents(pod('web', { hostname: 'new' })), ...flags)).results[0].violations[0].message;

    expect(await echo('--user', 'jane', '--group', 'a', '--group', 'b', '-n', 'shop')).toBe(
      'CREATE shop jane a+b+system:authenticated new none',
    );
    expect(await echo('--old-object', old)).toBe('UPDATE default usher-check system:authenticated new old');
    expect(await echo('--operation', 'delete')).toBe('DELETE default usher-check system:authenticated none new');
    expect(await check(manifests, documents(pod('unpaired')), '--old-object', old)).toMatchObject({ code: 2 });
  });

  it('uses the namespaces and definitions that come with the objects, and says what it had to assume', async () => {
    const manifests = policies(
      podPolicy(
        'mice',
        "namespaceObject.metadata.labels.?tier.orValue('') != object.spec.tier",
        'no',
        forResources(['example.com'], ['mice']),
      ),
    );
    const mouse = { apiVersion: 'example.com/v1', kind: 'Mouse', metadata: { name: 'm' }, spec: {} };
    const tier = { type: 'string', default: 'gold' };
    const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties: { tier } } } };
    const definition = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'mice.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names: { kind: 'Mouse', plural: 'mice' },
        versions: [{ name: 'v1', schema: { openAPIV3Schema } }],
      },
    };
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default', labels: { tier: 'gold' } } };

    expect(await check(manifests, documents(mouse))).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('resource mouses'),
      stderr: expect.stringContaining('Mouse was not judged by mice.static.k8s.io'),
    });
    expect((await report(manifests, documents(mouse, definition))).notes).toEqual([
      expect.stringContaining('namespace default'),
    ]);
    const known = await report(manifests, documents(mouse, definition, namespace));
    expect([known.notes, known.results[0].violations]).toMatchObject([[], [{ cause: 'verdict' }]]);
  });

  it('calls webhooks only on request, as a dry run', async () => {
    const tls = await makeCertificates();
    const dryRuns = [];
    await using server = await startTlsServer(tls, (body) => {
      const { request, ...type } = JSON.parse(body);
      dryRuns.push(request.dryRun);
      return { ...type, response: { uid: request.uid, allowed: false, status: { message: 'not today' } } };
    });
    const clientConfig = { url: server.url, caBundle: btoa(tls.ca) };
    const manifests = policies(
      documents({
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: { name: 'remote.static.k8s.io' },
        webhooks: [
          {
            name: 'gate.example.com',
            clientConfig,
            rules: [POD_RULE],
            sideEffects: 'None',
            admissionReviewVersions: ['v1'],
          },
        ],
      }),
    );
    expect(await check(manifests, documents(pod()))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('gate.example.com was left out'),
    });
    expect(await check(manifests, documents(pod()), '--call-webhooks')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('not today'),
    });
    expect(dryRuns).toEqual([true]);
  });

  it("shows no Secret's value", async () => {
    const manifests = policies(
      podPolicy('secret', "object.data.password == 'x'", 'no', forResources([''], ['secrets'])),
    );
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { password: 'hunter2' } };
    const { code, stdout } = await check(manifests, documents(secret), '--explain');
    expect([code, stdout]).toEqual([1, expect.not.stringMatching(new RegExp(`hunter2|${btoa('hunter2')}`))]);
  });
});

describe('input', () => {
  const closed = policies(podPolicy('closed', 'false'));

  it('comes from directories, Lists, many documents and recordings', async () => {
    const cwd = scratch({
      'chart/Chart.yaml': 'apiVersion: v2\nname: web\n',
      'chart/empty.yaml': '# Nothing is rendered.\n',
      'chart/pods/many.yml': documents(pod('a'), pod('b')),
      'chart/pods/list.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [pod('c')] }),
      'chart/traffic.jsonl': `\n${fixture('pod-denied.json')}`,
    });
    const { stdout } = await runUsher(['check', '--manifests', closed, '-o', 'json', 'chart'], { cwd });
    const { results, problems, notes } = JSON.parse(stdout);
    expect(results.map(({ object, position }) => `${position.file}:${position.line} ${object.name}`)).toEqual([
      'chart/pods/list.json:1 c',
      'chart/pods/many.yml:2 a',
      'chart/pods/many.yml:4 b',
      'chart/traffic.jsonl:2 checkout',
    ]);
    expect([problems, notes]).toEqual([[], [expect.stringContaining('Chart.yaml'), expect.stringContaining('helm template chart | usher check')]]);
  });

  it('may have a BOM, CRLF, comments and empty documents', async () => {
    const untidy = `\ufeff${DEPLOYMENT}---\n# The end.\n---\n`.replaceAll('\n', '\r\n');
    expect(await check(twelveRules, untidy)).toEqual(await check(twelveRules, DEPLOYMENT));
  });

  it.each([
    ['nothing', '', 'no object to check'],
    ['only comments', '# none\n---\n', 'no object to check'],
    ['an empty List', documents({ apiVersion: 'v1', kind: 'List', items: [] }), 'no object to check'],
    ['broken YAML', 'a: [', '<stdin>:'],
    ['text', 'Error: chart not found', 'kind is missing'],
    ['a misspelt kind', documents({ ...pod(), kind: 'pod' }), 'write v1 Pod'],
    ['an unknown kind of a built-in group', DEPLOYMENT.replace('Deployment', 'Deploymnet'), 'no cluster serves'],
    [
      'a kind in the wrong case',
      documents({ ...pod(), apiVersion: 'networking.k8s.io/v1', kind: 'ingress' }),
      'write Ingress',
    ],
    ['a removed version', DEPLOYMENT.replace('apps/v1', 'extensions/v1beta1'), 'write apps/v1 Deployment'],
    [
      'a review without a request',
      documents({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' }),
      'request must be',
    ],
  ])('that is %s is no pass', async (_, input, cause) => {
    expect(await check(closed, input)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  });

  it.each([
    ['a missing file', [closed, 'missing.yaml'], 'missing.yaml'],
    ['an empty directory', [closed, scratch()], 'no object to check'],
    ['no file', [closed], 'give files'],
    ['missing policies', ['missing-policies', fixturePath('pod-denied.json')], 'missing-policies'],
    ['no policies', [scratch(), fixturePath('pod-denied.json')], 'holds no admission policy'],
    ['invalid policies', [policies(podPolicy('broken', '1 +')), fixturePath('pod-denied.json')], 'policies.yaml:'],
  ])('with %s exits with 2', async (_, words, cause) => {
    expect(await runUsher(['check', '--manifests', ...words])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  });
});

describe('output', () => {
  const name = '<a href="x">&[b](c){0}\u001b[2J\nChecked';
  const manifests = policies(podPolicy('named', "object.metadata.name == 'good'", 'a < b'));
  async function printed(format: string) {
    const cwd = scratch({ 'my pods.yaml': documents(pod(name), pod('good'), { kind: 'Pod' }) });
    const { code, stdout } = await runUsher(['check', '--manifests', manifests, '-o', format, 'my pods.yaml'], { cwd });
    expect(code).toBe(2);
    return stdout;
  }

  it('as text holds no control character of a user', async () => {
    expect(await printed('text')).toContain('(c){0}\\u001b[2J\\nChecked is denied');
  });

  it('as JUnit has a case for each object and each error', async () => {
    const xml = await printed('junit');
    expect(xml).toContain('<testsuite name="my pods.yaml" tests="3" failures="1" errors="1">');
    expect(xml).toContain('name="Pod default/&#60;a href=&#34;x&#34;&#62;&#38;[b](c){0}\\u001b[2J\\nChecked (line 2)"');
    expect(xml).toContain('a &#60; b');
  });

  it('as SARIF has places, and no link or placeholder of a user', async () => {
    expect(JSON.parse(await printed('sarif')).runs).toMatchObject([
      {
        tool: { driver: { rules: [{ id: 'named.static.k8s.io' }] } },
        invocations: [{ executionSuccessful: false }],
        results: [
          {
            ruleId: 'named.static.k8s.io',
            level: 'error',
            message: { text: expect.stringContaining('&[b] (c){{0}}') },
            locations: [
              { physicalLocation: { artifactLocation: { uri: 'my%20pods.yaml' }, region: { startLine: 2 } } },
            ],
          },
        ],
      },
    ]);
  });

  it('as PolicyReports counts by namespace', async () => {
    expect(loadAll(await printed('policyreport'))).toMatchObject([
      {
        kind: 'PolicyReport',
        metadata: { namespace: 'default' },
        summary: { pass: 1, fail: 1, warn: 0, error: 0, skip: 0 },
        results: [{ result: 'fail', message: 'a < b', resources: [{ kind: 'Pod', name }] }, { result: 'pass' }],
      },
      { kind: 'ClusterPolicyReport', summary: { error: 1 } },
    ]);
  });
});
