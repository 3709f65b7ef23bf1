import { expect, test } from 'vitest';
import type { KubeObject } from './types.ts';
import { noCluster, objectsView } from './views.ts';

const NAME = 'kubernetes.io/metadata.name';
const definition = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: { group: 'example.com', names: { plural: 'widgets' } },
};
const objects = [
  definition,
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'prod', labels: { env: 'prod' } } },
  { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'dev', labels: { env: 'dev' } } },
] as KubeObject[];

test('objects come first, and any other namespace has only its name label', () => {
  const view = objectsView(objects);
  expect(view.namespace('prod')).toHaveProperty('metadata.labels', { env: 'prod', [NAME]: 'prod' });
  expect(view.namespace('dev')).toHaveProperty('metadata.labels', { [NAME]: 'dev' });
  expect([view.definition('example.com', 'widgets'), view.definition('example.com', 'x')]).toEqual([
    definition,
    undefined,
  ]);
});

test('another view answers for what the objects lack', () => {
  const view = objectsView(objects, { ...noCluster, namespace: () => undefined });
  expect([Boolean(view.namespace('prod')), view.namespace('dev')]).toEqual([true, undefined]);
});
