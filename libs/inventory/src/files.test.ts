import { compileSelector } from '@usher/api';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { filesInventory } from './files.ts';
import { inApiOrder, Store } from './store.ts';

const MAPS = { apiVersion: 'v1', kind: 'ConfigMap' };
const map = (namespace: string | undefined, name: string, labels = {}) => ({
  ...MAPS,
  metadata: { namespace, name, labels },
});
const names = (objects) => objects.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);

test('files answer by kind or plural, in the order of the API, with no promise', () => {
  const managed = { ...MAPS, metadata: { name: 'm', managedFields: [] } };
  const inventory = filesInventory([map('a', 'z'), map('a-b', 'y', { x: '1' }), managed, map('a', 'z', { x: '1' })]);
  expect(names(inventory.list({ apiVersion: 'v1', resource: 'configmaps' }))).toEqual(['a-b/y', 'a/z', 'default/m']);
  expect(names(inventory.list(MAPS, { namespace: 'a', labels: { matchLabels: { x: '1' } } }))).toEqual(['a/z']);
  expect(inventory.get(MAPS, 'm', 'default').metadata).toEqual({ name: 'm', namespace: 'default' });
  expect(inventory.get(MAPS, 'm', 'a')).toBeUndefined();
  expect([...inventory.collection(MAPS).objects.keys()]).toEqual(['a', 'a-b', 'default']);
});

test('a custom kind is known from its CRD or from an object, and is otherwise an error, not an empty list', () => {
  const spec = { group: 'x.io', scope: 'Cluster', names: { kind: 'Person', plural: 'people' } };
  const definition = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: {}, spec };
  const team = { apiVersion: 'x.io/v1', kind: 'Team', metadata: { name: 'red', namespace: 'a' } };
  const inventory = filesInventory([definition, team]);
  expect(inventory.list({ apiVersion: 'x.io/v1', resource: 'people' })).toEqual([]);
  expect(inventory.kind({ apiVersion: 'x.io/v1', resource: 'teams' })).toMatchObject({
    kind: 'Team',
    namespaced: true,
  });
  expect(inventory.collection({ apiVersion: 'x.io/v1', kind: 'Pet' })).toBeUndefined();
  expect(() => inventory.list({ apiVersion: 'x.io/v1', kind: 'Pet' })).toThrow('x.io/v1 Pet is not known');
});

test('files laid over a cluster hide its objects of the same name', async () => {
  const beneath = filesInventory([map('a', 'old', { x: '1' }), map('a', 'kept', { x: '1' })]);
  const inventory = filesInventory([map('a', 'old'), map('b', 'new', { x: '1' })], { beneath });
  expect(names(await inventory.list(MAPS, { labels: { matchLabels: { x: '1' } } }))).toEqual(['a/kept', 'b/new']);
  expect(await inventory.get(MAPS, 'kept', 'a')).toBeDefined();
  expect((await inventory.collection(MAPS)).objects.get('a').get('old').metadata.labels).toEqual({});
});

test("a store's indexes give what a plain filter gives, after any changes", () => {
  const few = fc.constantFrom('a', 'b', 'c');
  const labels = fc.dictionary(few, few, { maxKeys: 2 });
  const step = fc.tuple(fc.constantFrom('set', 'set', 'delete', 'list'), few, few, labels, fc.boolean());
  const agrees = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
    const store = new Store({ ...MAPS, resource: 'configmaps', namespaced: true });
    const model = new Map();
    for (const [action, namespace, name, matchLabels, everywhere] of steps) {
      const object = map(namespace, name, matchLabels);
      if (action === 'set') {
        store.set(object);
        model.set(namespace + name, object);
      } else if (action === 'delete') {
        store.delete(name, namespace);
        model.delete(namespace + name);
      }
      const expected = [...model.values()].filter(
        ({ metadata }) =>
          (everywhere || metadata.namespace === namespace) && compileSelector({ matchLabels })(metadata.labels),
      );
      const listed = store.list({ namespace: everywhere ? '' : namespace, labels: { matchLabels } });
      expect([listed, store.size]).toEqual([expected.sort(inApiOrder), model.size]);
    }
  });
  fc.assert(agrees, { seed: 1, numRuns: 100 });
});
