import type { KubeObject } from '@usher/api';
import { filesInventory } from '@usher/inventory';
import { expect, test } from 'vitest';
import { clusterReader, type ClusterReader } from '../cluster/reader.ts';
import { buildProbe } from './build.ts';
import { loadGuest } from './policies.ts';

const configMap = (namespace: string, name: string, labels: object) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name, labels: { test: 'wasm', ...labels } },
});

export const OBJECTS = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } },
  configMap('default', 'a', { tier: 'web' }),
  configMap('shop', 'b', { tier: 'db' }),
  configMap('shop', 'c', {}),
];

/** Makes `kubernetes` calls from a guest. Gives the reply, or the error's text. */
export async function clusterCaller(cluster: ClusterReader | undefined) {
  const contextAwareResources = ['ConfigMap', 'Namespace', 'Unknown'].map((kind) => ({ apiVersion: 'v1', kind }));
  const { ask } = await loadGuest(await buildProbe(), { contextAwareResources, timeoutEvalSeconds: 10 }, { cluster });
  return async (operation: string, fields: object, policy = 'test') => {
    const payload = { api_version: 'v1', kind: 'ConfigMap', ...fields };
    const { accepted, message } = await ask('host', { namespace: 'kubernetes', operation, payload }, { policy });
    return accepted ? JSON.parse(message) : message;
  };
}

/** What a guest sees of a cluster that holds OBJECTS, be it a real one or a file. */
export const objectsClusterReader = (objects: KubeObject[]) => clusterReader(filesInventory(objects));

export function testClusterContract(open: () => ClusterReader) {
  test('get_resource', async () => {
    const call = await clusterCaller(open());
    expect(await call('get_resource', { name: 'b', namespace: 'shop' })).toMatchObject(OBJECTS[2]);
    expect(await call('get_resource', { kind: 'Namespace', name: 'shop', namespace: null })).toMatchObject({
      metadata: { labels: { 'kubernetes.io/metadata.name': 'shop' } },
    });
    expect(await call('get_resource', { name: 'a', namespace: 'shop' })).toMatch(
      /^Cannot find v1\/ConfigMap named 'a'/,
    );
    expect(await call('get_resource', { name: 'a' })).toBe('namespace is missing');
    expect(await call('get_resource', { kind: 'Unknown', name: 'a' })).toBe('Cannot find resource v1/Unknown');
  });

  test('lists and their selectors', async () => {
    const call = await clusterCaller(open());
    const names = async (operation: string, fields: object) =>
      (await call(operation, fields)).items.map(({ metadata }) => metadata.name).join('');
    expect(await call('list_resources_by_namespace', { namespace: 'shop', label_selector: null })).toMatchObject({
      apiVersion: 'v1',
      kind: 'ConfigMapList',
      items: OBJECTS.slice(2),
    });
    const selectors = {
      tier: 'ab',
      '!tier': 'c',
      'tier == db': 'b',
      'tier!=db': 'ac',
      'tier in (db, web)': 'ab',
      'tier notin (web)': 'bc',
    };
    for (const [selector, expected] of Object.entries(selectors)) {
      expect(await names('list_resources_all', { label_selector: `test=wasm,${selector}` }), selector).toBe(expected);
    }
    expect(await names('list_resources_all', { field_selector: 'metadata.namespace=shop,metadata.name!=b' })).toBe('c');
    expect(await call('list_resources_all', { label_selector: 'a b' })).toBeTypeOf('string');
    expect(await call('list_resources_by_namespace', { kind: 'Namespace', namespace: 'shop' })).toMatch(
      /cluster-scoped/,
    );
  });

  test('only granted kinds can be read, even when another policy has just read them', async () => {
    const call = await clusterCaller(open());
    expect(await call('list_resources_all', { kind: 'Secret' })).toBe(
      "v1/Secret is not in the policy's contextAwareResources",
    );
    expect(await call('list_resources_all', {})).toHaveProperty('items');
    expect(await call('list_resources_all', {}, 'other')).toMatch(/not in the policy's contextAwareResources/);
  });
}
