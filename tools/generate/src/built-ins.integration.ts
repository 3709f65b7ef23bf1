// Usher against a real kube-apiserver: the shipped tables, and what each stage of admission is shown of random objects.
import { readFileSync } from 'node:fs';
import * as usher from '@usher/objects';
import { makeCertificates, run, startTlsServer, until } from '@usher/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { mergeSchemasOf, readApi, typesOf } from './built-ins.ts';
import { pathOf, startAuditedServer } from './server.ts';
import { CUSTOM_DEFINITION } from './test-support/custom-definition.ts';
import { leastObject } from './test-support/least-objects.ts';
import { randomObjects } from './test-support/random-objects.ts';
import { differencesOf } from './test-support/server-knowledge.ts';

const SEED = Number(process.env.USHER_SEED ?? 1);
const OBJECTS_PER_KIND = Number(process.env.USHER_OBJECTS_PER_KIND ?? 12);
const ADMIN = { username: 'admin', uid: '1', groups: ['system:masters', 'system:authenticated'] };

let server, recorder, api, tls, signingRequest;
/** What each webhook was shown of the object under way. */
let shown = {};

const generated = (lib, name) => JSON.parse(readFileSync(`libs/${lib}/src/generated/${name}`, 'utf8'));

beforeAll(async () => {
  tls = await makeCertificates();
  signingRequest = (await run('openssl', ['req', '-new', '-subj', '/CN=a', '-key', tls.files.key])).stdout;
  recorder = await startTlsServer(tls, (body, { url }) => {
    const { request, ...type } = JSON.parse(body);
    if (request.userInfo.username === 'admin') shown[decodeURIComponent(url.slice(1).split('?')[0])] = request.object;
    return { ...type, response: { uid: request.uid, allowed: true } };
  });
  server = await startAuditedServer();
  api = await readApi(server);
});

afterAll(() => Promise.all([server?.stop(), recorder?.stop()]));

test('the shipped resources, types and merge schemas are those of this kube-apiserver', async () => {
  expect(usher.BUILT_IN_RESOURCES).toEqual(api.resources);
  expect(generated('patch', 'merge-schemas.json')).toEqual(mergeSchemasOf(api));
  expect(generated('objects', 'types.json')).toEqual(await typesOf(server, api));
});

const otherVersions = (resource) =>
  api.creatable.filter((each) => each.kind === resource.kind && each !== resource).map(usher.apiVersionOf);

/** A webhook for each stage, and one for each version of a resource that has several. */
async function record() {
  const webhook = (name, path, rule) => ({
    name: `${name}.example.com`,
    clientConfig: { url: `${recorder.url}/${path}`, caBundle: btoa(tls.ca) },
    rules: [{ operations: ['CREATE'], ...rule }],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 30,
  });
  const all = { apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] };
  const converting = api.creatable
    .filter((each) => otherVersions(each).length)
    .map(({ group, version, resource }, index) =>
      webhook(`version-${index}`, usher.apiVersionOf({ group, version }), {
        apiGroups: [group],
        apiVersions: [version],
        resources: [resource],
      }),
    );
  const configuration = (stage, ...webhooks) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${stage}WebhookConfiguration`,
    metadata: { name: 'record' },
    webhooks: [webhook('all', stage, all), ...webhooks],
  });
  await server.apply(CUSTOM_DEFINITION, configuration('Mutating', ...converting), configuration('Validating'));
  await until(async () => {
    shown = {};
    const body = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'a' } };
    await server.call('/apis/example.com/v1/widgets?dryRun=All', { body });
    return shown.Mutating && shown.Validating;
  });
}

/** Each kind with the schema that its objects grow by, and for a custom resource its definition's version. */
function subjects() {
  const [version] = CUSTOM_DEFINITION.spec.versions;
  const widget = { group: 'example.com', version: 'v1', kind: 'Widget', resource: 'widgets', namespaced: false };
  return [
    ...api.creatable.map((resource) => ({
      resource,
      schema: api.definitions[usher.definitionOf(api.definitions, resource)],
      count: OBJECTS_PER_KIND,
    })),
    { resource: widget, schema: version.schema.openAPIV3Schema, version, count: 10 * OBJECTS_PER_KIND },
  ];
}

test('policies are shown the same of sparse objects of every kind', { timeout: 3_600_000 }, async () => {
  await record();
  const numbers = fc.sample(fc.noBias(fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat(2 ** 30 - 1))))), {
    seed: SEED,
  })[0];
  const grown = randomObjects(() => numbers.next().value / 2 ** 30, api.definitions);
  /** One example for each kind and place. */
  const differences = new Map();
  const neverValidated = new Set();

  for (const { resource, schema, version, count } of subjects()) {
    const { kind, namespaced } = resource;
    const least = leastObject(resource, { certificate: tls.ca, signingRequest });
    const name = least?.metadata && !Object.keys(least.metadata).length ? {} : { name: 'sample' };
    const metadata = { ...name, ...(namespaced && { namespace: 'default' }), ...least?.metadata };
    const write = { version, userInfo: ADMIN, onFault: () => {} };
    const served = usher.servedType(api.definitions, resource);
    neverValidated.add(kind);

    for (let index = 0; index < count; index++) {
      const fields = index && [1, 2, 3, 20][index % 4];
      const object = grown({ ...least, apiVersion: usher.apiVersionOf(resource), kind, metadata }, schema, fields);
      if (!namespaced) delete object.metadata.namespace;
      const compare = (stage, ours, theirs) => {
        const steps = differencesOf(stage, ours, theirs);
        for (const step of steps) differences.set(`${kind} ${step.path}`, JSON.stringify({ stage, step, object }));
      };
      shown = {};
      const answer = await server.call(`${pathOf(resource)}?dryRun=All`, { body: object });
      const mutating = usher.atMutatingStage(object, write);
      if (shown.Mutating) {
        compare('Mutating', mutating, shown.Mutating);
        if (served) compare('Served', usher.atMutatingStage(object, { ...write, served }), shown.Mutating);
        for (const to of otherVersions(resource)) compare(to, usher.convertObject(mutating, to), shown[to]);
      } else if (answer.status < 300 && resource.group === 'admissionregistration.k8s.io') {
        // No webhook is called for these, so the answer stands in.
        shown.Validating = answer.body;
      }
      if (!shown.Validating) continue;
      neverValidated.delete(kind);
      compare('Validating', usher.atValidatingStage(mutating, write), shown.Validating);
      compare('Validating', usher.unmutatedAtValidatingStage(object, write), shown.Validating);
    }
  }
  expect.soft([...differences.values()].slice(0, 20)).toEqual([]);
  // One needs a real Pod on a real node, with a proof of a key.
  expect([...neverValidated]).toEqual(['PodCertificateRequest']);
});
