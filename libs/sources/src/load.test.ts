import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configurationFromText, loadText, toLists } from '@usher/dialects';
import { PLUGINS } from '@usher/dialects/kubernetes';
import { scratch } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import {
  authorizationPolicy,
  binding,
  policy,
  problemsOf,
  RULE,
  webhooks,
  yaml,
} from '@usher/dialects/kubernetes/test-support';
import { readClusterObjects } from './cluster-objects.ts';
import { readTogether } from './files.ts';
import { loadConfiguration } from './load.ts';
import { readSources } from './read-sources.ts';

const CLEAN = yaml(policy(), binding());
const SETTINGS = 'apiserver.config.k8s.io/v1';

const hashOf = (...texts: string[]) =>
  `sha256:${createHash('sha256')
    .update(texts.map((text) => `${text}\0`).join(''))
    .digest('hex')}`;

describe('a manifest directory', () => {
  test("is read and hashed by kube-apiserver's rules", async () => {
    const [hidden, upper, lower] = ['z', 'y', 'x'].map((name) => yaml(policy({}, name))) as [string, string, string];
    const manifests = scratch({
      'a.yml': lower,
      'B.YAML': upper,
      '.c.json': hidden,
      'empty.yaml': '',
      'notes.txt': '!',
      'd.yaml/e.yaml': '!',
    });
    const { configuration } = await loadConfiguration({ manifests });
    expect(toLists(configuration!).validatingPolicies.map(({ metadata }) => metadata.name[0])).toEqual(['x', 'y', 'z']);
    expect(configuration?.hashes).toEqual(
      Object.fromEntries(PLUGINS.map((plugin) => [plugin, hashOf(hidden, upper, lower)])),
    );
    expect(JSON.stringify(configuration)).not.toContain(manifests);
  });

  test('may be empty, but not missing', async () => {
    const empty = await loadConfiguration({ manifests: scratch() });
    expect(empty).toMatchObject({
      configuration: { hashes: { ValidatingAdmissionPolicy: '' } },
      problems: [{ severity: 'warning' }],
    });
    const manifests = join(scratch(), 'missing');
    expect(await loadConfiguration({ manifests })).toMatchObject({
      configuration: undefined,
      unreadable: true,
      problems: [{ file: manifests }],
    });
  });

  test('fails for a link that leads to no file, and for a file past the limit', async () => {
    const manifests = scratch({ 'large.yaml': '' });
    symlinkSync('nowhere', join(manifests, 'dangling.yaml'));
    symlinkSync('.', join(manifests, 'folder.yaml'));
    truncateSync(join(manifests, 'large.yaml'), 16 * 1024 * 1024 + 1);
    expect((await loadConfiguration({ manifests })).problems.map(({ message }) => message)).toEqual([
      'unable to read: no such file or directory',
      'unable to read: not a regular file',
      'the file is larger than 16 MiB',
    ]);
  });

  test('is read again when it changes in mid-read', async () => {
    const folder = scratch({ 'old/a.yaml': 'old', 'new/a.yaml': 'new' });
    symlinkSync('old', join(folder, '..data'));
    symlinkSync('new', join(folder, '..next'));
    let listings = 0;
    const { files } = await readTogether(async () => {
      if (++listings === 2) renameSync(join(folder, '..next'), join(folder, '..data'));
      return [join(folder, '..data/a.yaml')];
    });
    expect(files.map(({ bytes }) => String(bytes))).toEqual(['new']);
  });

  test('has a fingerprint that follows names and bytes', async () => {
    const manifests = scratch({ 'a.yaml': CLEAN });
    const fingerprint = async () => (await readSources({ manifests })).fingerprint;
    const first = await fingerprint();
    writeFileSync(join(manifests, 'a.yaml'), CLEAN);
    expect(await fingerprint()).toBe(first);
    renameSync(join(manifests, 'a.yaml'), join(manifests, 'b.yaml'));
    const second = await fingerprint();
    writeFileSync(join(manifests, 'b.yaml'), CLEAN.replace('Deny', 'Warn'));
    expect(new Set([first, second, await fingerprint()]).size).toBe(3);
  });
});

test.each([
  ['a BOM', `\ufeff${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a comment header', `# About.\n---\n${CLEAN}`],
  ['empty documents', `---\n--- # Nothing.\n${CLEAN}---`],
  [
    'a List of Lists',
    yaml({ apiVersion: 'v1', kind: 'List', items: [binding(), { apiVersion: 'v1', kind: 'List', items: [policy()] }] }),
  ],
  [
    'a typed list',
    yaml(binding(), {
      ...policy(),
      kind: 'ValidatingAdmissionPolicyList',
      metadata: {},
      spec: undefined,
      items: [{ ...policy(), apiVersion: undefined, kind: undefined }],
    }),
  ],
])('%s changes nothing but the hash', async (_, text) => {
  expect({ ...(await configurationFromText(text)), hashes: {} }).toEqual({
    ...(await configurationFromText(CLEAN)),
    hashes: {},
  });
});

test('a document of comments loads, with a warning', async () => {
  expect(await loadText('# none\n')).toMatchObject({
    configuration: { resources: [] },
    problems: [{ severity: 'warning', line: 1 }],
  });
});

test('every problem of every file is reported at once, and each only once', async () => {
  const manifests = scratch({
    'a.yaml': `metadata: {name: broken.static.k8s.io\n---\n${yaml(binding({}, 'broken'), policy({ failurePolicy: 1, validations: [{ expression: '1 +' }] }))}`,
    'b.yaml': yaml(policy(), binding()),
  });
  const { configuration, problems, failed } = await loadConfiguration({ manifests });
  expect([configuration, failed]).toEqual([undefined, PLUGINS]);
  expect(problems.map(({ file, field }) => `${file.slice(manifests.length + 1)} ${field}`)).toEqual([
    'a.yaml ',
    'a.yaml spec.validations[0].expression',
    'a.yaml spec.failurePolicy',
    'b.yaml metadata.name',
  ]);
});

test('a flood of problems is cut short, and its warnings hide no error', async () => {
  const resources = Array.from({ length: 10_050 }, () => 'Pods');
  const { configuration, problems } = await loadText(
    JSON.stringify(webhooks({ rules: [{ ...RULE, resources }], timeoutSeconds: 0 })),
  );
  expect([configuration, problems.length]).toEqual([undefined, 10_001]);
  expect(problems.filter(({ severity }) => severity === 'error')).toMatchObject([
    { field: 'webhooks[0].timeoutSeconds' },
  ]);
});

test('too many objects in a file are refused', async () => {
  expect(await problemsOf('---\n'.repeat(50_001))).toMatchObject([
    { message: 'the file has more than 50000 documents' },
  ]);
  const list = { apiVersion: 'v1', kind: 'List', items: Array.from({ length: 50_001 }, () => 0) };
  expect(await problemsOf(JSON.stringify(list))).toMatchObject([{ field: 'items' }]);
});

test('a CEL error points into its expression', async () => {
  const text = yaml(policy({ validations: [{ expression: "request.name == 'a' &&\n  request.nope == 1\n" }] }));
  const [{ line, column }] = (await problemsOf(text)) as [{ line: number; column: number }];
  expect(text.split('\n')[line - 1]?.slice(column - 1)).toBe('.nope == 1');
});

test('the event loop runs during a load', async () => {
  const items = Array.from({ length: 1000 }, (_, index) => policy({}, `p${index}`));
  let turns = 0;
  const timer = setInterval(() => turns++, 0);
  const { configuration } = await loadText(yaml({ apiVersion: 'v1', kind: 'List', items })).finally(() =>
    clearInterval(timer),
  );
  expect(toLists(configuration!).validatingPolicies).toHaveLength(1000);
  expect(turns).toBeGreaterThan(1);
});

describe('an AdmissionConfiguration', () => {
  const policies = (staticManifestsDir: string) => ({
    apiVersion: SETTINGS,
    kind: 'ValidatingAdmissionPolicyConfiguration',
    staticManifestsDir,
  });
  function load(plugins: object[], folder = scratch()) {
    writeFileSync(
      join(folder, 'admission.yaml'),
      yaml({ apiVersion: SETTINGS, kind: 'AdmissionConfiguration', plugins }),
    );
    return loadConfiguration({ admissionControlConfigFile: join(folder, 'admission.yaml') });
  }

  test('gives each plugin its own directory and hash', async () => {
    const folder = scratch({ 'policies/a.yaml': CLEAN });
    mkdirSync(join(folder, 'hooks'));
    const hooks = {
      apiVersion: SETTINGS,
      kind: 'WebhookAdmissionConfiguration',
      staticManifestsDir: join(folder, 'hooks'),
      kubeConfigFile: '/k',
    };
    writeFileSync(join(folder, 'hooks.yaml'), yaml(hooks));
    const { configuration, problems } = await load(
      [
        { name: 'PodSecurity', path: 'missing.yaml' },
        { name: 'ValidatingAdmissionPolicy', path: 'missing.yaml', configuration: policies(join(folder, 'policies')) },
        { name: 'ValidatingAdmissionPolicy', configuration: policies('ignored') },
        { name: 'MutatingAdmissionWebhook', path: 'hooks.yaml' },
      ],
      folder,
    );
    expect(problems).toMatchObject([{ severity: 'warning', field: 'plugins[2].name' }]);
    expect(configuration?.hashes).toEqual({ ValidatingAdmissionPolicy: hashOf(CLEAN), MutatingAdmissionWebhook: '' });
    expect(configuration?.kubeConfigFiles).toEqual({ MutatingAdmissionWebhook: '/k' });
  });

  test("blames only the plugin whose directory holds another's kind", async () => {
    const directory = scratch({ 'a.yaml': yaml(webhooks(), authorizationPolicy()) });
    expect(await load([{ name: 'ValidatingAdmissionPolicy', configuration: policies(directory) }])).toMatchObject({
      failed: ['ValidatingAdmissionPolicy'],
      problems: [{ field: 'kind' }, { field: 'kind' }],
    });
  });

  test.each([
    ['must be an absolute file path', 'ValidatingAdmissionPolicy', policies('relative')],
    ['unable to read', 'ValidatingAdmissionPolicy', policies(join(scratch(), 'missing'))],
    ['must be a directory', 'ValidatingAdmissionPolicy', policies(join(scratch({ a: '' }), 'a'))],
    ['unknown field', 'ValidatingAdmissionPolicy', { ...policies(scratch()), kubeConfigFile: '/k' }],
    ['Unsupported value', 'MutatingAdmissionPolicy', policies(scratch())],
    ['no plugin named', 'ValidatingAdmissionPolicies', policies(scratch())],
  ])('fails with "%s"', async (message, name, configuration) => {
    expect(await load([{ name, configuration }])).toMatchObject({
      configuration: undefined,
      problems: [{ message: expect.stringContaining(message) }],
    });
  });
});

describe('an AuthorizationConfiguration', () => {
  const kubeConfigFile = join(scratch({ kubeconfig: '' }), 'kubeconfig');
  const remote = (webhook: object = {}) => ({
    type: 'Webhook',
    name: 'remote',
    webhook: {
      timeout: '1.5s',
      subjectAccessReviewVersion: 'v1',
      failurePolicy: 'Deny',
      connectionInfo: { type: 'KubeConfigFile', kubeConfigFile },
      ...webhook,
    },
  });
  function load(authorizers: object[], credentialsElsewhere = false) {
    const folder = scratch({
      file: yaml({ apiVersion: `${SETTINGS}beta1`, kind: 'AuthorizationConfiguration', authorizers }),
    });
    return loadConfiguration({ authorizationConfig: join(folder, 'file'), credentialsElsewhere });
  }
  const conditions = (...expressions: string[]) => ({
    matchConditionSubjectAccessReviewVersion: 'v1',
    matchConditions: expressions.map((expression) => ({ expression })),
  });
  const missing = { connectionInfo: { type: 'KubeConfigFile', kubeConfigFile: `${kubeConfigFile}.missing` } };

  test('is defaulted, with durations in milliseconds', async () => {
    const { configuration } = await load([
      remote({ authorizedTTL: '0s', unauthorizedTTL: '1m500ms', cacheAuthorizedRequests: false }),
    ]);
    expect(configuration?.authorization?.authorizers[0]?.webhook).toEqual({
      timeoutMs: 1500,
      authorizedTtlMs: 300_000,
      unauthorizedTtlMs: 60_500,
      cacheAuthorizedRequests: false,
      cacheUnauthorizedRequests: true,
      subjectAccessReviewVersion: 'v1',
      failurePolicy: 'Deny',
      kubeConfigFile,
      matchConditions: [],
    });
  });

  test.each([
    ['authorizers', []],
    ['authorizers[1].name', [remote(), remote()]],
    ['authorizers[0].webhook', [{ type: 'Webhook', name: 'a' }]],
    ['authorizers[0].webhook.timeout', [remote({ timeout: '31s' })]],
    ['authorizers[0].webhook.timeout', [remote({ timeout: '3' })]],
    ['authorizers[0].webhook.authorizedTTL', [remote({ authorizedTTL: '-1s' })]],
    ['authorizers[0].webhook.failurePolicy', [remote({ failurePolicy: 'Fail' })]],
    ['authorizers[0].webhook.connectionInfo.type', [remote({ connectionInfo: { type: 'InClusterConfig' } })]],
    ['authorizers[0].webhook.connectionInfo.kubeConfigFile', [remote(missing)]],
    [
      'authorizers[0].webhook.matchConditionSubjectAccessReviewVersion',
      [remote({ matchConditions: [{ expression: 'true' }] })],
    ],
    ['authorizers[0].webhook.matchConditions[1].expression', [remote(conditions('true', 'true'))]],
    ['authorizers[0].webhook.matchConditions[0].expression', [remote(conditions('oldObject == null'))]],
  ])('is refused for %s', async (field, authorizers) => {
    expect(await load(authorizers)).toMatchObject({
      configuration: undefined,
      failed: ['authorization'],
      problems: [{ field }],
    });
  });

  test('names an authorizer that only kube-apiserver can run', async () => {
    expect((await load([{ type: 'RBAC', name: 'rbac' }])).problems).toMatchObject([
      { message: 'only kube-apiserver can run an authorizer of type RBAC' },
    ]);
  });

  test("needs no kubeconfig where the credentials are another service's", async () => {
    expect((await load([remote(missing)], true)).problems).toEqual([]);
  });
});

test('cluster objects come from Lists and plain documents, and must be told apart', async () => {
  const namespace = (name: string, labels?: object) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels },
  });
  const text = yaml(
    { apiVersion: 'v1', kind: 'List', items: [namespace('a'), namespace('a')] },
    namespace('b'),
    namespace('c', { on: true }),
    { kind: 'X' },
  );
  const { objects, problems } = await readClusterObjects(join(scratch({ file: text }), 'file'));
  expect(objects).toEqual([namespace('a'), namespace('b')]);
  expect(problems.map(({ field }) => field)).toEqual([
    'metadata.name',
    'metadata.labels.on',
    'apiVersion',
    'metadata.name',
  ]);
});
