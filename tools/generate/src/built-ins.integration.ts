import { readFileSync } from 'node:fs';
import { BUILT_IN_RESOURCES } from '@usher/patch';
import { startApiServer } from '@usher/testing';
import { expect, test } from 'vitest';
import { EVERY_API, readBuiltIns } from './built-ins.ts';

test('the shipped schemas and resources are those of the kube-apiserver that the tests use', async () => {
  const server = await startApiServer({ args: EVERY_API });
  const { schemas, resources } = await readBuiltIns(server).finally(server.stop);
  expect(BUILT_IN_RESOURCES).toEqual(resources);
  expect(JSON.parse(readFileSync('libs/patch/src/generated/merge-schemas.json', 'utf8'))).toEqual(schemas);
});
