// Random patches and merges, each given to a real kube-apiserver and to this library.
import { canonicalJson, parseJson, stringifyJson } from '@usher/json';
import { sharedApiServer, until } from '@usher/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyConfiguration, applyPatch, diff, loadMergeSchemas } from './index.ts';
import { awkward } from './test-support/arbitraries.ts';
import { blob, GROUP, startPatchingWebhooks, underSpec } from './test-support/patching-webhooks.ts';

const RUNS = { seed: 3, numRuns: 300 };

const DEFINITION = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `blobs.${GROUP}` },
  spec: {
    group: GROUP,
    scope: 'Cluster',
    names: { kind: 'Blob', plural: 'blobs' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/** Merges in one variable for each letter of the annotation `merge`. */
const MERGE = `Object{spec: Object.spec{containers: [Object.spec.containers{name: "app", env:
  object.metadata.annotations.merge.split("").map(letter, Object.spec.containers.env{name: letter, value: "merged"})}]}}`;
const LABELS = { [GROUP]: 'merge' };
const head = { apiVersion: 'admissionregistration.k8s.io/v1beta1', metadata: { name: GROUP } };
const POLICY = {
  ...head,
  kind: 'MutatingAdmissionPolicy',
  spec: {
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      objectSelector: { matchLabels: LABELS },
    },
    reinvocationPolicy: 'Never',
    mutations: [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression: MERGE } }],
  },
};
const BINDING = { ...head, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: GROUP } };

let api, webhooks, answer;

/** The patched spec as text, or the error. */
async function patchThere(spec, steps) {
  answer = steps;
  const { status, body, text } = await api.call(`/apis/${GROUP}/v1/blobs?dryRun=All`, {
    body: stringifyJson(blob(spec)),
  });
  return status === 201 ? canonicalJson(parseJson(text).spec) : body.message.replace('Internal error occurred: ', '');
}

function patchHere(spec, steps) {
  try {
    return canonicalJson(applyPatch(blob(spec), steps).spec);
  } catch (error) {
    return error.message;
  }
}

const pod = (env, merge) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', labels: LABELS, annotations: { merge } },
  spec: { containers: [{ name: 'app', image: 'app', env }] },
});
const envOf = (object) => object.spec.containers[0].env;
const mergeThere = async (object) =>
  envOf((await api.call('/api/v1/namespaces/default/pods?dryRun=All', { body: object })).body);

beforeAll(async () => {
  [api, webhooks] = await Promise.all([sharedApiServer(), startPatchingWebhooks(1, () => answer)]);
  await api.apply(DEFINITION, webhooks.configuration, POLICY, BINDING);
  await until(async () => (await patchThere({}, [{ op: 'add', path: '/spec/a', value: 1 }])) === '{"a":1}');
  await until(() => mergeThere(pod([], 'a')));
});
afterAll(() => webhooks?.stop());

test('any patch has the same result, or the same error', async () => {
  const spec = { list: [{ a: 1 }, 'b', [2]], map: { a: [], '~/': {} }, text: 'b', nothing: null };
  const parents = ['', '/list', '/list/0', '/list/-1', '/map', '/map/a', '/map/~0~1', '/text', '/nothing', '/nope'];
  const keys = ['a', 'list', 'map', 'nothing', '0', '1', '3', '4', '-1', '-4', '01', '+1', '-', '', '__proto__'];
  const pointer = fc.tuple(fc.constantFrom(...parents), fc.constantFrom(...keys)).map((parts) => parts.join('/'));
  const op = fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test');
  const step = fc.record({ op, path: pointer, from: pointer, value: fc.constantFrom(1, 'b', null, [], { a: 1 }) });
  // Only a last step may hold a null: kube-apiserver 1.34 drops the connection at a path through one that was added.
  const patches = fc.array(step, { minLength: 1, maxLength: 2 }).filter((steps) => steps.at(-2)?.value !== null);
  let applied = 0;
  const property = fc.asyncProperty(patches.map(underSpec), async (steps) => {
    const here = patchHere(spec, steps);
    expect(here).toBe(await patchThere(spec, steps));
    if (here.startsWith('{')) applied++;
  });
  await fc.assert(property, { ...RUNS, numRuns: 1000 });
  expect(applied).toBeGreaterThan(100);
});

test('kube-apiserver applies a diff as it is meant', async () => {
  const property = fc.asyncProperty(awkward.object, awkward.object, async (before, after) => {
    expect(await patchThere(before, diff(blob(before), blob(after)))).toBe(canonicalJson(after));
  });
  await fc.assert(property, RUNS);
});

test('a keyed list is merged in the same order', async () => {
  const schema = (await loadMergeSchemas()).builtIn({ group: '', version: 'v1', kind: 'Pod' });
  const letters = fc.uniqueArray(fc.constantFrom(...'abcdefg'), { minLength: 1, maxLength: 6 });
  const property = fc.asyncProperty(letters, letters, async (live, merged) => {
    const object = pod(
      live.map((name, i) => ({ name, value: `live ${i}` })),
      merged.join(''),
    );
    const change = { spec: { containers: [{ name: 'app', env: merged.map((name) => ({ name, value: 'merged' })) }] } };
    expect(envOf(applyConfiguration(object, change, schema))).toEqual(await mergeThere(object));
  });
  await fc.assert(property, RUNS);
});
