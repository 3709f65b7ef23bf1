// Writes the tables of built-in resources, their types and their merge schemas:
//
//   npm run generate
//
// It starts the kube-apiserver and etcd that the tests use, reads its discovery and OpenAPI, and tries its decoder.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '@usher/testing';
import { mergeSchemasOf, readApi, typesOf } from './built-ins.ts';
import { startAuditedServer } from './server.ts';

/** One entry a line, so that a new Kubernetes release gives a readable diff. */
function lines(value: object): string {
  if (Array.isArray(value)) return `[\n${value.map((item) => JSON.stringify(item)).join(',\n')}\n]`;
  const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${JSON.stringify(item)}`);
  return `{\n${entries.sort().join(',\n')}\n}`;
}

function write(lib: string, name: string, value: object): void {
  const tables = (): string[] => Object.entries(value).map(([key, table]) => `"${key}":${lines(table)}`);
  const text = Array.isArray(value) ? lines(value) : `{${tables().join(',\n')}}`;
  writeFileSync(join(ROOT, 'libs', lib, 'src/generated', name), `${text}\n`);
}

const server = await startAuditedServer();
try {
  const api = await readApi(server);
  write('objects', 'resources.json', api.resources);
  write('objects', 'types.json', await typesOf(server, api));
  write('patch', 'merge-schemas.json', mergeSchemasOf(api));
  const { gitVersion } = (await server.call('/version')).body;
  console.log(`${gitVersion}: ${api.resources.length} resources`);
} finally {
  await server.stop();
}
