// Writes the merge schemas and the table of built-in resources that ship in libs/patch:
//
//   node tools/build/run.mjs tools/generate/src/kubernetes.ts
//
// It starts the kube-apiserver and etcd that the tests use, with every API on, and reads its OpenAPI and discovery.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, startApiServer } from '@usher/testing';
import { EVERY_API, readBuiltIns } from './built-ins.ts';

const OUTPUT = join(ROOT, 'libs/patch/src/generated');

/** One entry a line, so that a new Kubernetes release gives a readable diff. */
function lines(value: object): string {
  if (Array.isArray(value)) return `[\n${value.map((item) => JSON.stringify(item)).join(',\n')}\n]`;
  const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${JSON.stringify(item)}`);
  return `{\n${entries.sort().join(',\n')}\n}`;
}

const server = await startApiServer({ args: EVERY_API });
try {
  const { schemas, resources } = await readBuiltIns(server);
  const text = `{"kinds":${lines(schemas.kinds)},\n"shapes":${lines(schemas.shapes)}}\n`;
  writeFileSync(join(OUTPUT, 'merge-schemas.json'), text);
  writeFileSync(join(ROOT, 'libs/objects/src/generated/resources.json'), `${lines(resources)}\n`);
  const { gitVersion } = (await server.call('/version')).body;
  console.log(`${gitVersion}: ${Object.keys(schemas.kinds).length} kinds, ${resources.length} resources`);
} finally {
  await server.stop();
}
