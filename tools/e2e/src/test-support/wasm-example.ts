import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { replaceFile, ROOT, run, scratch } from '@usher/testing';

/** Builds a copy of examples/wasm as its README says, and gives the folder. `edit` changes the policy's source. */
export async function buildWasmExample(edit = (source: string) => source) {
  const folder = scratch();
  cpSync(join(ROOT, 'examples/wasm'), folder, { recursive: true, filter: (path) => !path.endsWith('.wasm') });
  const source = join(folder, 'src/policy.ts');
  writeFileSync(source, edit(readFileSync(source, 'utf8')));
  // A build takes seconds, so the files of one run share it.
  const hash = createHash('sha256').update(readFileSync(source)).digest('hex');
  const [built, kept] = [join(folder, 'policy.wasm'), join(dirname(folder), `example-${hash}.wasm`)];
  if (existsSync(kept)) {
    cpSync(kept, built);
    return folder;
  }
  const compiler = join(ROOT, 'node_modules/assemblyscript/bin/asc.js');
  const { code, stderr } = await run(process.execPath, [compiler, '--config', 'asconfig.json'], { cwd: folder });
  if (code !== 0) throw new Error(stderr);
  replaceFile(kept, readFileSync(built));
  return folder;
}
