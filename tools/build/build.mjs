// Builds the `usher` command and the package's entry points into dist, or with --project one service into dist/apps.
import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { bundle, entryPoints, ROOT } from './bundle.mjs';
import { SCRIPTS } from './scripts.mjs';

const { project, outdir } = parseArgs({
  options: { project: { type: 'string', default: 'cli' }, outdir: { type: 'string' } },
}).values;
const [name, folder, more] = project === 'cli' ? ['usher', 'dist', entryPoints()] : ['main', `dist/apps/${project}`];
const destination = outdir ?? join(ROOT, folder);

mkdirSync(destination, { recursive: true });
// Chunks are named by their content, so old ones would pile up.
for (const file of outdir ? [] : readdirSync(destination))
  if (/\.(js|json|cache)$/.test(file)) rmSync(join(destination, file));
await bundle({ [name]: `apps/${project}/src/main.ts`, ...more }, destination);
chmodSync(join(destination, `${name}.js`), 0o755);
if (project === 'cli') {
  const bytecode = join(import.meta.dirname, 'bytecode.mjs');
  await Promise.all(SCRIPTS.map((script) => promisify(execFile)(process.execPath, [bytecode, destination, script])));
}
