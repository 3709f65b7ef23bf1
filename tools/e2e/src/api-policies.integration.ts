import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  documents,
  freePort,
  makeCertificates,
  replaceFile,
  runUsher,
  scratch,
  startApiServer,
  startNats,
  startUsher,
  until,
  type Usher,
} from '@usher/testing';
import { expect, test } from 'vitest';
import {
  ADMISSION_API,
  boundPolicy,
  namespace,
  registration,
  rule,
  store,
  untilUsherFollows,
  WITHOUT_BUILT_IN_POLICIES,
} from './test-support/cluster.ts';
import { fleetAt, startMember } from './test-support/fleet.ts';

const ACCOUNTS = rule('', ['serviceaccounts']);
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const LIMIT = { apiVersion: 'example.com/v1', kind: 'Limit' };
const RBAC = '--authorization-mode=RBAC';

const parameter = (name: string, where: string | undefined, max: number, labels = {}, type = CONFIG_MAP) => ({
  ...type,
  metadata: { name, namespace: where, labels },
  data: { max: String(max) },
});

function definition(kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = { group: 'example.com', scope: 'Cluster', names: { plural, kind }, versions };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.example.com` },
    spec,
  };
}

/** Limits the `size` label of the objects whose `case` label is its name. */
function limiting(name: string, paramRef: object | undefined, spec: object = {}) {
  const expression = 'params == null || int(object.metadata.labels.size) <= int(params.data.max)';
  const validations = [{ expression, messageExpression: "'at most ' + params.data.max" }];
  const resourceRule = { ...ACCOUNTS, apiGroups: ['*'], resources: ['serviceaccounts', 'clusterroles'] };
  const matchConditions = [{ name: 'own', expression: `object.metadata.?labels.case.orValue('') == '${name}'` }];
  const matchConstraints = { resourceRules: [resourceRule], objectSelector: { matchLabels: { case: name } } };
  return boundPolicy(
    name,
    resourceRule,
    { paramKind: CONFIG_MAP, matchConstraints, matchConditions, validations, ...spec },
    { paramRef: paramRef && { parameterNotFoundAction: 'Deny', ...paramRef } },
  );
}

const shared = { selector: { matchLabels: { set: 'shared' } } };
const CASES = [
  limiting('by-name', { name: 'five', namespace: 'limits' }),
  limiting('own-namespace', { name: 'local' }),
  limiting('by-selector', { ...shared, namespace: 'limits' }),
  limiting('selector-in-own-namespace', { ...shared, parameterNotFoundAction: 'Allow' }),
  limiting('missing-deny', { name: 'none', namespace: 'limits' }),
  limiting('missing-allow', { name: 'none', namespace: 'limits', parameterNotFoundAction: 'Allow' }),
  limiting('missing-ignored', { name: 'none', namespace: 'limits' }, { failurePolicy: 'Ignore' }),
  limiting('no-reference', undefined),
  limiting('custom', { name: 'global' }, { paramKind: LIMIT }),
  limiting('custom-in-namespace', { name: 'global', namespace: 'limits' }, { paramKind: LIMIT }),
  limiting('unknown-kind', { name: 'late' }, { paramKind: { ...LIMIT, kind: 'Late' } }),
  limiting('unknown-kind-ignored', { name: 'a' }, { paramKind: { ...LIMIT, kind: 'Never' }, failurePolicy: 'Ignore' }),
];

const api = await startApiServer({ args: [RBAC], users: { usher: [] } });
await api.apply(...['limits', 'red', 'blue'].map(namespace), definition('Limit'));
await until(async () => (await api.call('/apis/example.com/v1/limits')).status === 200);
await api.apply(
  parameter('five', 'limits', 5, { set: 'shared' }),
  parameter('nine', 'limits', 9, { set: 'shared' }),
  parameter('local', 'red', 5, { set: 'shared' }),
  parameter('global', undefined, 5, {}, LIMIT),
);

async function verdict(name: string, size: number, where: string | undefined = 'red') {
  const path = where
    ? `/api/v1/namespaces/${where}/serviceaccounts`
    : '/apis/rbac.authorization.k8s.io/v1/clusterroles';
  const metadata = { name: 'probe', labels: { case: name, size: String(size) } };
  const { status, body } = await api.call(`${path}?dryRun=All`, { body: { metadata } });
  return status === 201
    ? 'allowed'
    : `${status} ${body.message.replace(/^.*?(is forbidden|denied the request): /, '')}`;
}

async function allVerdicts() {
  const verdicts: Record<string, string> = {};
  for (const [{ metadata }] of CASES) {
    for (const where of ['red', 'blue', '']) {
      for (const size of [1, 7])
        verdicts[`${metadata.name} ${where} ${size}`] = await verdict(metadata.name, size, where);
    }
  }
  return verdicts;
}

const untilVerdict = (name: string, size: number, text: string) =>
  until(async () => (await verdict(name, size)).includes(text));

const staticPolicy = (message: string) => {
  const expression = "object.metadata.?labels.size.orValue('') != '100'";
  return documents(...boundPolicy('zz.static.k8s.io', ACCOUNTS, { validations: [{ expression, message }] }));
};
const manifests = scratch({ 'policies.yaml': staticPolicy('static 1') });
const editStatic = (message: string) => replaceFile(join(manifests, 'policies.yaml'), staticPolicy(message));
const sources = ['--manifests', manifests, '--api-policies'];
const [tls, port] = await Promise.all([makeCertificates(), freePort()]);
let usher: Usher;

const swaps = () => usher.metric('usher_swaps_total', { result: 'committed' });
const patch = (path: string, body: object) =>
  api.call(path, { method: 'PATCH', headers: { 'content-type': 'application/merge-patch+json' }, body });

test('parameters give the same verdicts as with the built-in plugin', async () => {
  await api.apply(...CASES.flat());
  await untilVerdict('custom', 7, 'at most 5');
  await untilVerdict('by-name', 7, 'at most 5');
  await untilVerdict('unknown-kind', 1, 'failed to find resource');
  const builtIn = await allVerdicts();
  expect(new Set(Object.values(builtIn)).size).toBeGreaterThan(10);

  await api.restart([RBAC, WITHOUT_BUILT_IN_POLICIES]);
  expect(await verdict('by-name', 7)).toBe('allowed');
  const reads = ['configmaps', 'limits.example.com', 'lates.example.com'].flatMap((each) => ['--read', each]);
  await api.apply(await registration('rbac', ...sources, '--user', 'usher', ...reads));
  usher = await startUsher(['serve', ...sources, '--kubeconfig', api.kubeconfigFor('usher')], { tls, port });
  await api.apply(await registration(...sources, '--url', usher.url, '--ca-file', tls.files.ca));
  await untilVerdict('by-name', 7, 'at most 5');
  expect(await allVerdicts()).toEqual(builtIn);
});

test("when both tiers deny, the static policy's message comes first", async () => {
  const metadata = { name: 'probe', labels: { case: 'by-name', size: '100' } };
  const { body } = await api.call('/api/v1/namespaces/red/serviceaccounts?dryRun=All', { body: { metadata } });
  expect(body.message).toMatch(/'zz.static.k8s.io' denied request: static 1$/);
  expect(body.details.causes.map(({ message }: { message: string }) => message)).toEqual([
    expect.stringContaining('static 1'),
    expect.stringContaining('at most 5'),
  ]);
});

test.each([
  ['by-name', parameter('five', 'limits', 6, { set: 'shared' })],
  ['custom', parameter('global', undefined, 6, {}, LIMIT)],
])('removing the binding %s, editing its parameter and restoring it uses the new value', async (name, edited) => {
  const [, binding] = CASES.find(([{ metadata }]) => metadata.name === name)!;
  await api.call(`${ADMISSION_API}/v1/validatingadmissionpolicybindings/${name}`, { method: 'DELETE' });
  await untilVerdict(name, 7, 'allowed');
  await api.apply(edited);
  await store(api, binding);
  expect(await until(async () => (await verdict(name, 7)).match(/at most \d/)?.[0])).toBe('at most 6');
});

test('a parameter kind that is defined later is found, and one that is deleted is missed', async () => {
  await api.apply(definition('Late'));
  await until(async () => (await api.call('/apis/example.com/v1/lates')).status === 200);
  await api.call('/apis/example.com/v1/lates', {
    body: parameter('late', undefined, 2, {}, { ...LIMIT, kind: 'Late' }),
  });
  await untilVerdict('unknown-kind', 7, 'at most 2');
  await api.call('/apis/apiextensions.k8s.io/v1/customresourcedefinitions/lates.example.com', { method: 'DELETE' });
  await untilVerdict('unknown-kind', 7, 'failed to find resource');
});

test('changes that decide nothing cause no swap', async () => {
  await untilUsherFollows(api, usher);
  const before = (await swaps())!;
  const policy = `${ADMISSION_API}/v1/validatingadmissionpolicies/by-name`;
  const answers = [
    await patch(`${policy}/status`, { status: { observedGeneration: 7 } }),
    await patch(policy, { metadata: { annotations: { note: 'a' } } }),
    await patch('/apis/example.com/v1/limits/global', { status: { checked: true } }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
  await api.apply(parameter('unselected', 'limits', 1));
  await api.apply(parameter('local', 'red', 4, { set: 'shared' }));
  await untilVerdict('own-namespace', 7, 'at most 4');
  expect(await swaps()).toBe(before + 1);
});

test('a policy whose parameters cannot be had follows its failurePolicy, and blocks no static edit', async () => {
  const reference = { name: 'a', namespace: 'limits' };
  await api.apply(
    ...limiting('secret', reference, { paramKind: { ...CONFIG_MAP, kind: 'Secret' } }),
    ...limiting('forbidden', reference, { paramKind: { ...CONFIG_MAP, kind: 'Service' } }),
    ...limiting('lenient', reference, { paramKind: { ...CONFIG_MAP, kind: 'Service' }, failurePolicy: 'Ignore' }),
  );
  await untilUsherFollows(api, usher);
  expect(await verdict('secret', 1)).toContain('Secrets cannot be parameters');
  expect(await verdict('forbidden', 1)).toContain('Usher cannot read the parameters: services is forbidden');
  expect(await verdict('lenient', 1)).toBe('allowed');
  editStatic('static 2');
  await untilVerdict('none', 100, 'static 2');

  for (const name of ['forbidden', 'lenient']) {
    await api.call(`${ADMISSION_API}/v1/validatingadmissionpolicies/${name}`, { method: 'DELETE' });
  }
  await until(async () => (await usher.metric('usher_api_policies_synced')) === 1);
});

test('a stored mutating policy runs, from whichever version the cluster serves', async () => {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1beta1', metadata: { name: 'shrink' } };
  const expression = "Object{metadata: Object.metadata{labels: {'size': params.data.max}}}";
  const spec = {
    paramKind: CONFIG_MAP,
    matchConstraints: { resourceRules: [ACCOUNTS], objectSelector: { matchLabels: { case: 'shrink' } } },
    reinvocationPolicy: 'Never',
    mutations: [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression } }],
  };
  const paramRef = { name: 'nine', namespace: 'limits', parameterNotFoundAction: 'Deny' };
  await api.apply(
    { ...head, kind: 'MutatingAdmissionPolicy', spec },
    { ...head, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: 'shrink', paramRef } },
  );
  await untilVerdict('shrink', 100, 'allowed');
});

test('a stored object with the reserved suffix neither replaces nor binds a static policy', async () => {
  const [policy, binding] = boundPolicy('zz.static.k8s.io', ACCOUNTS, { validations: [{ expression: 'true' }] });
  await api.apply(policy, { ...binding, spec: { ...binding.spec, validationActions: ['Audit'] } });
  await untilUsherFollows(api, usher);
  expect(await verdict('none', 100)).toContain('static 2');
});

test('Usher follows a restarted server, and more policies than fit in a page', async () => {
  for (let index = 0; index < 110; index++) await store(api, limiting(`filler-${index}`, undefined)[0]);
  await api.restart([RBAC, WITHOUT_BUILT_IN_POLICIES]);
  await api.apply(parameter('local', 'red', 3, { set: 'shared' }));
  await untilVerdict('own-namespace', 7, 'at most 3');
  await until(async () => (await usher.metric('usher_api_policies_synced')) === 1);
});

/** Asks Usher itself, for when the cluster is away. */
async function answerOf(evaluator: Usher, size: number): Promise<string> {
  const { body } = await evaluator.review('/validate', {
    uid: '1',
    kind: { group: '', version: 'v1', kind: 'ServiceAccount' },
    resource: { group: '', version: 'v1', resource: 'serviceaccounts' },
    namespace: 'red',
    operation: 'CREATE',
    userInfo: {},
    object: { metadata: { name: 'probe', labels: { case: 'own-namespace', size: String(size) } } },
  });
  return body.response.status?.message ?? 'allowed';
}
const untilAnswer = (evaluator: Usher, size: number, text: string) =>
  until(async () => (await answerOf(evaluator, size)).includes(text));

test('in a fleet, the tier outlasts a rollback of the files, and a restart of the watcher without the cluster', async () => {
  const nats = await startNats();
  const evaluator = await startMember('evaluator', nats.url, [], { ready: false });
  const aggregator = await startMember('aggregator', nats.url, [], { ready: false });
  const startWatcher = () => startMember('watcher', nats.url, [...sources, '--kubeconfig', api.kubeconfigFor('usher')]);
  const watcher = await startWatcher();
  await untilAnswer(evaluator, 7, 'at most 3');
  const first = await until(async () => (await fleetAt(aggregator)).history.find(Boolean)?.version);
  editStatic('static 3');
  await untilAnswer(evaluator, 100, 'static 3');
  await api.apply(parameter('local', 'red', 2, { set: 'shared' }));
  await untilAnswer(evaluator, 7, 'at most 2');
  await until(async () => !(await fleetAt(aggregator)).drift);

  expect(await runUsher(['activate', first, '--nats-url', nats.url])).toMatchObject({ code: 0 });
  await untilAnswer(evaluator, 100, 'static 2');
  expect(await answerOf(evaluator, 7)).toContain('at most 2');
  await api.apply(parameter('local', 'red', 1, { set: 'shared' }));
  await untilAnswer(evaluator, 7, 'at most 1');
  expect(await answerOf(evaluator, 100)).toContain('static 2');

  await Promise.all([watcher.stop(), api.process().stop()]);
  editStatic('static 4');
  const restarted = await startWatcher();
  await untilAnswer(evaluator, 100, 'static 4');
  expect(await answerOf(evaluator, 7)).toContain('at most 1');
  expect(await restarted.metric('usher_api_policies_synced')).toBe(0);
  await Promise.all([restarted, evaluator, aggregator, nats].map((each) => each.stop()));
});

test('an Usher that starts without the cluster allows nothing, and the cluster can still boot and load it', async () => {
  await Promise.all([usher.stop(), api.process().stop()]);
  const serve = ['serve', ...sources, '--kubeconfig', api.kubeconfigFor('usher')];
  usher = await startUsher(serve, { tls, port });
  expect(await answerOf(usher, 100)).toContain('static 4');
  expect(await answerOf(usher, 0)).toContain('have not been loaded yet');
  const lenient = await startUsher([...serve, '--unloaded-api-policies', 'Ignore']);
  expect(await answerOf(lenient, 7)).toBe('allowed');
  await lenient.stop();

  await api.restart([RBAC, WITHOUT_BUILT_IN_POLICIES]);
  await untilVerdict('own-namespace', 7, 'at most 1');
  expect(await verdict('own-namespace', 0)).toBe('allowed');
});

test('with a state, serve starts without the cluster from the policies that it last had', async () => {
  const state = scratch();
  const serve = ['serve', ...sources, '--kubeconfig', api.kubeconfigFor('usher'), '--state-dir', state];
  const first = await startUsher(serve);
  await until(() => readFileSync(join(state, 'snapshot.jsonl'), 'utf8').includes('own-namespace'));
  await Promise.all([first.stop(), api.process().stop()]);
  editStatic('static 5');
  const second = await startUsher(serve);
  expect(await answerOf(second, 100)).toContain('static 5');
  expect(await answerOf(second, 7)).toContain('at most 1');
  expect(await answerOf(second, 0)).toBe('allowed');
});
