import { loadText } from '@usher/dialects';
import { documents, fixture, podPolicy } from '@usher/testing';
import { expect, it } from 'vitest';
import { unknownFields } from './fields.ts';

const on = (apiGroups: string[], ...resources: string[]) => ({
  matchConstraints: { resourceRules: [{ apiGroups, apiVersions: ['*'], operations: ['*'], resources }] },
});

async function warningsOf(text: string) {
  const loaded = await loadText(text, 'a.yaml', 'repository');
  expect(loaded.configuration).toBeDefined();
  return unknownFields(loaded);
}
const missed = async (expression: string, spec = {}, more = '') =>
  (await warningsOf(podPolicy('a', expression, 'no', spec) + more)).map(({ message }) => /"(\w+)"/.exec(message)[1]);

it('points at a misspelt field, and suggests the right one', async () => {
  const text = podPolicy('a', '!object.spec.?hostNetwrk.orValue(false)');
  const [warning] = await warningsOf(text);
  expect(warning).toMatchObject({
    severity: 'warning',
    message: 'there is no field "hostNetwrk" in PodSpec',
    hint: 'did you mean "hostNetwork"?',
  });
  expect(text.split('\n')[warning.line - 1].slice(warning.column - 1)).toMatch(/^\.\?hostNetwrk/);
});

it.each([
  'has(oldObject.spec.bad)',
  "'bad' in object.spec",
  "object['spec'][?'bad'].hasValue()",
  'object.spec.containers[0].bad == 1',
  'object.spec.containers.bad == 1',
  '(object.spec.containers + object.spec.?initContainers.orValue([])).all(c, has(c.securityContext.bad))',
  'object.spec.containers.filter(c, has(c.ports)).map(c, c.ports).all(all, all.exists(i, port, has(port.bad)))',
  'object.spec.?securityContext.optMap(s, has(s.bad)).orValue(true) == true',
  'has((true ? object.spec : oldObject.spec).bad)',
  "has(object.metadata.labels['a'].bad)",
])('finds the field in %s', async (expression) => {
  expect(await missed(expression)).toEqual(['bad']);
});

it.each([
  'has(object.metadata.labels.anything)',
  "'anything' in object.metadata.finalizers",
  "object.spec.containers.map(c, {'own': c}).all(c, has(c.own))",
  "[{'own': 1}].all(object, has(object.own))",
  "has(object.spec.?securityContext.orValue({'own': 1}).own)",
  'object.metadata.managedFields.all(m, has(m.fieldsV1.anything))',
])('has no objection to %s', async (expression) => {
  expect(await missed(expression)).toEqual([]);
});

it('follows variables, and takes a field of any kind that is matched', async () => {
  const variables = [{ name: 'pod', expression: "object.kind == 'Pod' ? object : object.spec.template" }];
  const expression = 'has(variables.pod.spec.hostPID) && has(variables.pod.spec.bad)';
  expect(await missed(expression, { variables, ...on(['', 'apps'], 'pods', 'deployments') })).toEqual(['bad']);
  expect(await missed(expression, { variables })).toEqual(['template']);
  expect(await missed('has(object.spec.replicas) && has(object.spec.bad)', on(['apps'], 'deployments/scale'))).toEqual([
    'bad',
  ]);
});

it('knows a custom resource by its definition, and else only its metadata', async () => {
  const openAPIV3Schema = {
    type: 'object',
    properties: { spec: { type: 'object', properties: { size: { type: 'integer' } } } },
  };
  const definition = documents({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'mice.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Cluster',
      names: { kind: 'Mouse', plural: 'mice' },
      versions: [{ name: 'v1', schema: { openAPIV3Schema } }],
    },
  });
  const expression = 'has(object.spec.size) && has(object.spec.bad) && has(object.metadata.lables)';
  expect(await missed(expression, on(['example.com'], 'mice'), definition)).toEqual(['bad', 'lables']);
  expect(await missed(expression, on(['example.com'], 'mice'))).toEqual(['lables']);
  expect(await missed(expression, on(['*'], '*'))).toEqual(['lables']);
});

it('has no objection to the twelve rules', async () => {
  expect(await warningsOf(fixture('pod-security.yaml'))).toEqual([]);
});
