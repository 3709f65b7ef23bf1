import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, run, scratch } from '@usher/testing';

/** Builds a copy of examples/wasm as its README says, and gives the folder. `edit` changes the policy's source. */
export async function buildWasmExample(edit = (source: string) => source) {
  const folder = scratch();
  cpSync(join(ROOT, 'examples/wasm'), folder, { recursive: true, filter: (path) => !path.endsWith('.wasm') });
  const source = join(folder, 'src/policy.ts');
  writeFileSync(source, edit(readFileSync(source, 'utf8')));
  const compiler = join(ROOT, 'node_modules/assemblyscript/bin/asc.js');
  const { code, stderr } = await run(process.execPath, [compiler, '--config', 'asconfig.json'], { cwd: folder });
  if (code !== 0) throw new Error(stderr);
  return folder;
}
