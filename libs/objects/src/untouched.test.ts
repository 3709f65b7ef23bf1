import { isJsonObject } from '@usher/json';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withDefaults, withNewDefaults } from './stages.ts';
import { SPARSE_OBJECTS } from './test-support/sparse-objects.ts';

function frozen(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

/** Follows the choices down, changes what it finds there, and shares all else with `value`, as a patch does. */
function mutated(value, [choice, ...rest], change) {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  if (choice === undefined || keys.length === 0) return change(value);
  const copy = isJsonObject(value) ? { ...value } : [...value];
  const key = keys[choice % keys.length];
  copy[key] = mutated(value[key], rest, change);
  return copy;
}

const CHANGES = [
  (value) => (Array.isArray(value) ? [...value, { name: 'added', image: 'added' }] : value),
  (value) => (Array.isArray(value) ? [{ name: 'added' }, ...value] : value),
  (value) => (isJsonObject(value) ? Object.fromEntries(Object.entries(value).slice(1)) : value),
  (value) => (isJsonObject(value) ? { ...value, hostNetwork: true } : value),
];

const WORKLOADS = SPARSE_OBJECTS.filter(({ spec }) => spec?.containers || spec?.template || spec?.jobTemplate);

test('sparing the parts that a mutation has not touched changes no default, and none of those parts', () => {
  const mutation = [fc.array(fc.nat(20), { maxLength: 6 }), fc.constantFrom(...CHANGES)];
  const property = fc.property(fc.constantFrom(...WORKLOADS), ...mutation, (workload, choices, change) => {
    const before = frozen(withDefaults(workload));
    const after = frozen({ ...before, spec: mutated(before.spec, choices, change) });
    expect(withNewDefaults(after, before)).toEqual(withDefaults(after));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('an untouched probe is not copied, and the same probe in a new container is decoded', () => {
  const livenessProbe = { httpGet: { port: 80 } };
  const containers = [{ name: 'app', livenessProbe }];
  const before = { apiVersion: 'v1', kind: 'Pod', spec: { containers } };
  const after = { ...before, spec: { containers: [...containers, { name: 'added', livenessProbe }] } };
  const [kept, added] = withNewDefaults(after, before).spec.containers;
  expect(kept.livenessProbe).toBe(livenessProbe);
  expect(added.livenessProbe.periodSeconds).toBe(10);
});
