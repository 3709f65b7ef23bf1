import { readdirSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { expect, it } from 'vitest';
import { faultsOf, SUITE_SCHEMA } from './schema.ts';

const published = { $schema: 'http://json-schema.org/draft-07/schema#', title: 'TestSuite', ...SUITE_SCHEMA };
const accepts = new Ajv({ allowUnionTypes: true }).compile(published);
const examples = readdirSync('examples/policies/tests').map((name) =>
  JSON.stringify(load(readFileSync(`examples/policies/tests/${name}`, 'utf8'))),
);

it('is published for editors (`vitest -u` writes the file)', async () => {
  await expect(`${JSON.stringify(published, undefined, 2)}\n`).toMatchFileSnapshot(
    '../../../../schemas/test-suite.schema.json',
  );
});

it('accepts the examples', () => {
  expect(examples.map((text) => accepts(JSON.parse(text)))).toEqual([true, true, true, true]);
});

it('is read by Usher as ajv reads it', () => {
  const odd = fc.constantFrom(
    undefined,
    null,
    1,
    true,
    '',
    'deny',
    [],
    [''],
    ['a'],
    {},
    { verb: 'get' },
    { unknown: 1 },
  );
  const verdicts = new Set();
  fc.assert(
    fc.property(fc.constantFrom(...examples), fc.nat(60), odd, (text, place, value) => {
      let visited = 0;
      const changed = JSON.stringify(JSON.parse(text), (key, each) => (key && visited++ === place ? value : each));
      const suite = JSON.parse(changed);
      verdicts.add(accepts(suite));
      return accepts(suite) === ![...faultsOf(suite, SUITE_SCHEMA)].length;
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(verdicts.size).toBe(2);
});
