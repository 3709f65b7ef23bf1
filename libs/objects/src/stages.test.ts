import { stringifyJson } from '@usher/json';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SPARSE_OBJECTS } from './test-support/sparse-objects.ts';
import { atMutatingStage, atValidatingStage } from './stages.ts';
import { podOf } from './workload-pod.ts';

const created = (object) => atValidatingStage(atMutatingStage(object));

it('leaves its input alone', () => {
  const before = JSON.stringify(SPARSE_OBJECTS);
  for (const object of SPARSE_OBJECTS) podOf(created(object));
  expect(JSON.stringify(SPARSE_OBJECTS)).toBe(before);
});

it('keeps large integers, unknown fields and any key', () => {
  const labels = JSON.parse('{"__proto__": "a", "constructor": ""}');
  const pod = created({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { labels },
    spec: { future: false, activeDeadlineSeconds: 2n ** 60n },
  });
  expect(stringifyJson(pod)).toContain('"labels":{"__proto__":"a","constructor":""}');
  expect(pod.spec).toMatchObject({ future: false, activeDeadlineSeconds: 2n ** 60n });
});

it('takes a value of the wrong type at any place', () => {
  const odd = fc.constantFrom(null, 1, 'text', true, [], [null], [[]], {});
  fc.assert(
    fc.property(fc.constantFrom(...SPARSE_OBJECTS), fc.nat(80), odd, (object, place, value) => {
      let visited = 0;
      const changed = JSON.parse(
        JSON.stringify(object, (key, each) => (key && visited++ === place + 2 ? value : each)),
      );
      const result = created(changed);
      const derived = podOf(result);
      expect([result.kind, derived ? created(derived.pod).kind : 'Pod']).toEqual([object.kind, 'Pod']);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
