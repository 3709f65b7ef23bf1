// Stores the policies of recorded validating corpora in a kube-apiserver whose own policy plugins are off, and
// compares the verdicts of `usher serve --api-policies` with the recorded ones. It needs a build.
//
//   node tools/build/run.mjs tools/e2e/src/api-corpus.ts FILE.jsonl...
//
// Each recorded request is posted to Usher. One that creates an object is also made again, through the server.
import { readFileSync } from 'node:fs';
import { isJsonObject, parseJson, stringifyJson, type Json, type JsonObject } from '@usher/json';
import type { AdmissionRequest, KubeObject, UserInfo } from '@usher/api';
import { readDocuments, STATIC_SUFFIX } from '@usher/manifests';
import { makeCertificates, startApiServer, startUsher, stopAll, until, type Answer } from '@usher/testing';
import { grant } from './test-support/authorization.ts';
import {
  ADMISSION_API,
  registration,
  store,
  untilUsherFollows,
  WITHOUT_BUILT_IN_POLICIES,
} from './test-support/cluster.ts';

interface Verdict {
  allowed: boolean;
  code?: number;
  message?: string;
  warnings?: string[];
}

interface Case {
  name: string;
  request: AdmissionRequest;
  expect: Verdict & { loose?: boolean };
  /** The wording embeds a Go error, so only the verdict, the code and the number of warnings count. */
  loose?: boolean;
}

interface Group {
  group: string;
  manifests: Record<string, string>;
  namespaces?: KubeObject[];
  cases: Case[];
}

const DENIAL = 'admission webhook "validate.usher.internal" denied the request: ';

const groups = process.argv
  .slice(2)
  .flatMap((file) => readFileSync(file, 'utf8').split('\n').filter(Boolean))
  .map((line) => parseJson(line.replaceAll(STATIC_SUFFIX, '')) as unknown as Group);
const requests = groups.flatMap(({ cases }) => cases.map(({ request }) => request));

const tls = await makeCertificates();
const api = await startApiServer({ args: [WITHOUT_BUILT_IN_POLICIES], users: { usher: [] } });

function comparable({ allowed, code, message, warnings = [] }: Verdict, loose = false): string {
  const wording = loose ? { warnings: warnings.length } : { message, warnings: [...warnings].sort() };
  return stringifyJson({ allowed, code, ...wording });
}

function collectionPath({ resource: { group, version, resource }, namespace }: AdmissionRequest): string {
  const within = namespace && resource !== 'namespaces' ? `/namespaces/${namespace}` : '';
  return `${group ? `/apis/${group}` : '/api'}/${version}${within}/${resource}`;
}

/** The recordings hold no CRD, so each resource that the server lacks gets one that accepts anything. */
async function defineCustomResources(): Promise<void> {
  const custom = new Map<string, AdmissionRequest[]>();
  for (const request of new Map(requests.map((each) => [collectionPath(each), each])).values()) {
    if ((await api.call(collectionPath(request))).status !== 404) continue;
    const name = `${request.resource.resource}.${request.resource.group}`;
    custom.set(name, [...(custom.get(name) ?? []), request]);
  }
  for (const [name, uses] of custom) {
    const { resource, kind, namespace } = uses[0] as AdmissionRequest;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [...new Set(uses.map((each) => each.resource.version))];
    const spec = {
      group: resource.group,
      scope: namespace ? 'Namespaced' : 'Cluster',
      names: { plural: resource.resource, kind: kind.kind },
      versions: versions.map((version, index) => ({ name: version, served: true, storage: index === 0, schema })),
    };
    await api.apply({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name },
      spec,
    });
    for (const each of uses) await until(async () => (await api.call(collectionPath(each))).status === 200);
  }
}

/** Usher's warnings, without those of the server's own validation. */
function warningsOf({ headers }: Answer): string[] {
  return [headers['warning'] ?? []]
    .flat()
    .map((line) => Buffer.from(line, 'latin1').toString())
    .map((line) => line.replace(/^299 - "(.*)"$/, '$1').replace(/\\(.)/g, '$1'))
    .filter((text) => text.includes('ValidatingAdmissionPolicy'));
}

function impersonating({ username, uid, groups: memberships, extra = {} }: UserInfo): Record<string, string> {
  const extras = Object.entries(extra).map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values]);
  const headers = { 'impersonate-user': username, 'impersonate-uid': uid, 'impersonate-group': memberships };
  return { ...headers, ...Object.fromEntries(extras) };
}

const GENERATED =
  /^(uid|creationTimestamp|managedFields|clusterIPs?|(batch\.kubernetes\.io\/)?(controller-uid|job-name))$/;

/** The recorded object, without what the server generated for it and would refuse from a client. */
function asSubmitted(value: Json, key = ''): Json {
  if (!isJsonObject(value) || !['', 'metadata', 'spec', 'template', 'labels'].includes(key)) return value;
  const kept = Object.entries(value).filter(([name]) => !GENERATED.test(name));
  return Object.fromEntries(kept.map(([name, each]) => [name, asSubmitted(each, name)]));
}

async function throughServer(request: AdmissionRequest): Promise<Verdict> {
  const object = asSubmitted(request.object ?? {}) as { kind: string; spec: JsonObject };
  if (object.kind === 'Job' && !object.spec.manualSelector) delete object.spec.selector;
  const body = stringifyJson(object);
  const { fieldManager = '' } = request.options as { fieldManager?: string };
  const path = `${collectionPath(request)}?${new URLSearchParams({ dryRun: 'All', fieldManager })}`;
  const answer = await api.call(path, { body, headers: impersonating(request.userInfo) });
  const warnings = warningsOf(answer);
  if (answer.status === 201) return { allowed: true, warnings };
  return { allowed: false, code: answer.status, message: answer.body.message.replace(DENIAL, ''), warnings };
}

const isRepeatable = ({ operation, subResource, dryRun }: AdmissionRequest): boolean =>
  operation === 'CREATE' && !subResource && dryRun === true;

const namespaces = groups.flatMap((group) => group.namespaces ?? []).map(({ metadata }) => metadata);
for (const { name, labels, annotations } of new Map(namespaces.map((each) => [each.name, each])).values()) {
  const object = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels, annotations } };
  await api.call('/api/v1/namespaces', { body: object });
}
await defineCustomResources();
const posers = new Set(requests.filter(isRepeatable).map(({ userInfo }) => userInfo.username ?? ''));
await api.apply(
  await registration('rbac', '--api-policies', '--user', 'usher'),
  ...[...posers].map((name) => grant('cluster-admin', { kind: 'User', name })),
);
const usher = await startUsher(['serve', '--api-policies', '--kubeconfig', api.kubeconfigFor('usher')], { tls });
await api.apply(await registration('--api-policies', '--url', usher.url, '--ca-file', tls.files.ca));
await until(async () => {
  const probe = await api.call('/api/v1/namespaces/default/configmaps?dryRun=All', {
    body: { metadata: { name: 'a' } },
  });
  const calls = /admission_duration_seconds_count\{name="validate\.usher\.internal"/;
  return probe.status === 201 && calls.test((await api.call('/metrics')).text);
});

async function atUsher(request: AdmissionRequest): Promise<Verdict> {
  const body = stringifyJson({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request,
  } as unknown as Json);
  const { allowed, status, warnings } = (await usher.call('/validate', { body })).body.response;
  return { allowed, code: status?.code, message: status?.message, warnings };
}

async function install({ manifests }: Group): Promise<void> {
  for (const resource of ['validatingadmissionpolicybindings', 'validatingadmissionpolicies']) {
    await api.call(`${ADMISSION_API}/v1/${resource}`, { method: 'DELETE' });
  }
  const { documents } = readDocuments(Buffer.from(Object.values(manifests).join('\n---\n')), 'manifests.yaml');
  for (const { value } of documents) await store(api, value as KubeObject, stringifyJson(value));
  await untilUsherFollows(api, usher);
}

async function disagreement({ request, expect, loose = expect.loose }: Case): Promise<string | undefined> {
  const wanted = comparable(expect, loose);
  for (const ask of isRepeatable(request) ? [atUsher, throughServer] : [atUsher]) {
    const verdict = await ask(request);
    if (comparable(verdict, loose) !== wanted) return `${ask.name}: expected ${wanted}, got ${comparable(verdict)}`;
  }
  return undefined;
}

const tally = { passed: 0, failed: 0 };
for (const group of groups) {
  const notInstalled = await install(group).then(() => undefined, String);
  for (const each of group.cases) {
    const fault = notInstalled ?? (await disagreement(each));
    tally[fault ? 'failed' : 'passed']++;
    if (fault) console.log(`FAIL ${group.group} / ${each.name}: ${fault.slice(0, 1000)}`);
  }
}
await stopAll();
console.log(`${requests.filter(isRepeatable).length} of ${requests.length} requests were also made through the server`);
console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exit(tally.failed || !tally.passed ? 1 : 0);
