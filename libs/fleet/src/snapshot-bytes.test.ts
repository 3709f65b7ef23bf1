import { stringifyJson } from '@usher/json';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { snapshotBytes } from './snapshot-bytes.ts';

test('the bytes are those of the plain writer, whatever was written before', () => {
  const resource = fc.record({ metadata: fc.jsonValue(), spec: fc.oneof(fc.jsonValue(), fc.bigInt()) });
  const property = fc.property(fc.array(resource), fc.jsonValue(), (resources, other) => {
    for (const list of [resources, resources.slice(1), [other, ...resources]]) {
      const content = { absent: undefined, configuration: { list, other } };
      expect(snapshotBytes(content).toString()).toBe(stringifyJson(content));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
