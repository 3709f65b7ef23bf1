import { configurationFromText } from '@usher/dialects';
import { documents, POD_RULE, podPolicy } from '@usher/testing';
import { expect, test } from 'vitest';
import { needsOf, type Access } from './access.ts';

const needs = async (text: string, access: Partial<Access> = {}) =>
  needsOf(await configurationFromText(text, 'repository'), {
    name: 'usher',
    identity: { kind: 'User', name: 'usher' },
    reads: [],
    ...access,
  });

async function verbsOn(group: string, resource: string, ...given: Parameters<typeof needs>) {
  const has = (names: string[], name: string) => names.includes('*') || names.includes(name);
  const { permissions } = await needs(...given);
  return permissions
    .filter((each) => has(each.apiGroups, group) && has(each.resources, resource))
    .flatMap(({ verbs }) => verbs);
}

const reading = (apiVersion: string, kind: string) =>
  documents({
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name: 'a' },
    spec: { module: 'file:///a.wasm', rules: [POD_RULE], contextAwareResources: [{ apiVersion, kind }] },
  });

test('a kind that is looked up can be watched, under a guessed name if need be', async () => {
  expect(await verbsOn('', 'services', reading('v1', 'Service'))).toEqual(['get', 'list', 'watch']);
  expect(await verbsOn('example.com', 'ponies', reading('example.com/v1', 'Pony'))).toContain('watch');
  expect((await needs(reading('example.com/v1', 'Pony'))).warnings).toEqual([
    expect.stringContaining('taken to be ponies'),
  ]);
});

test('a Secret can be read only when that is asked for, and never listed', async () => {
  const text = reading('v1', 'Secret');
  expect(await verbsOn('', 'secrets', text)).toEqual([]);
  expect((await needs(text)).warnings).toEqual([expect.stringContaining('--read-secrets')]);
  expect(await verbsOn('', 'secrets', text, { readSecrets: true })).toEqual(['get']);
});

test.each([
  [[''], ['*']],
  [['*'], ['*/*']],
  [['*'], ['secrets', 'pods']],
  [[''], ['secrets/*', 'pods/*']],
])('an audit of %j %j may list Pods, but no Secret', async (apiGroups, resources) => {
  const text = podPolicy('a', 'true', 'a', {
    matchConstraints: { resourceRules: [{ ...POD_RULE, apiGroups, resources }] },
  });
  expect(await verbsOn('', 'pods', text, { audit: true })).toContain('list');
  expect(await verbsOn('', 'secrets', text, { audit: true })).toEqual([]);
  expect(await verbsOn('', 'pods', text)).toEqual([]);
});
