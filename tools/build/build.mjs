// Builds the `usher` command into dist, or with --project one service into dist/apps/NAME.
import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { bundle, ROOT } from './bundle.mjs';

const { project, outdir } = parseArgs({
  options: { project: { type: 'string', default: 'cli' }, outdir: { type: 'string' } },
}).values;
const [name, folder] = project === 'cli' ? ['usher', 'dist'] : ['main', `dist/apps/${project}`];
const destination = outdir ?? join(ROOT, folder);

if (!outdir) rmSync(destination, { recursive: true, force: true });
await bundle({ [name]: `apps/${project}/src/main.ts` }, destination);
chmodSync(join(destination, `${name}.js`), 0o755);
