import { expect, test } from 'vitest';
import { demandsOf, MAX_PARAMETER_BYTES, selectParameters } from './parameter-demands.ts';

function demands(kind: string, expression: string, ...references: object[]) {
  const spec = { paramKind: { apiVersion: 'v1', kind }, validations: [{ expression }] };
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const policy = { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata: { name: 'a' }, spec };
  const bindings = references.map((paramRef) => ({
    ...policy,
    kind: `${policy.kind}Binding`,
    spec: { policyName: 'a', paramRef },
  }));
  return [...demandsOf([policy, ...bindings]).values()];
}

const object = (name: string, namespace: string, labels = {}, fields = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace, labels },
  ...fields,
});

test('nothing is read for Secrets, or for a policy without a binding', () => {
  expect(demands('Secret', 'true', { name: 'a' })).toEqual([]);
  expect(demands('ConfigMap', 'true')).toEqual([]);
});

test('only what a binding can select is kept, in a fixed order', () => {
  const [demand] = demands(
    'ConfigMap',
    'true',
    { name: 'b' },
    { namespace: 'x', selector: { matchLabels: { k: 'v' } } },
  );
  const wanted = [object('a', 'x', { k: 'v' }), object('b', 'x'), object('b', 'y')];
  const all = [object('a', 'y', { k: 'v' }), object('c', 'x'), ...[...wanted].reverse()];
  expect(selectParameters(demand!, all)).toEqual(wanted);
});

test('status and resourceVersion are kept only for a policy that names them', () => {
  const bare = object('a', 'x');
  const stored = { ...bare, status: { ready: true }, metadata: { ...bare.metadata, resourceVersion: '7' } };
  const kept = (expression: string) => selectParameters(demands('ConfigMap', expression, { name: 'a' })[0]!, [stored]);
  expect(kept('true')).toEqual([bare]);
  expect(kept("params.status.ready && params.metadata.resourceVersion != ''")).toEqual([stored]);
});

test('too many bytes become an error of the kind', () => {
  const data = 'x'.repeat(MAX_PARAMETER_BYTES / 2);
  const [demand] = demands('ConfigMap', 'true', { name: 'a' });
  const all = ['x', 'y'].map((namespace) => object('a', namespace, {}, { data }));
  expect(selectParameters(demand!, all)).toBe('the selected ConfigMap parameters exceed 16 MiB');
});
