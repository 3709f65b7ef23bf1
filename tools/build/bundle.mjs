import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

export const ROOT = join(import.meta.dirname, '../..');

/** The source of each entry point of the package, by its name. */
export function entryPoints() {
  const folder = join(ROOT, 'apps/cli/src/entry-points');
  return Object.fromEntries(readdirSync(folder).map((name) => [name.replace(/\.ts$/, ''), join(folder, name)]));
}

/** Files named `*.worker.ts` run on threads, so each needs a file of its own beside the chunks. */
function workerEntries() {
  const sources = readdirSync(join(ROOT, 'libs')).map((lib) => join(ROOT, 'libs', lib, 'src'));
  return sources.filter(existsSync).flatMap((source) =>
    readdirSync(source)
      .filter((name) => name.endsWith('.worker.ts'))
      .map((name) => [name.replace(/\.ts$/, ''), join(source, name)]),
  );
}

/** Bundles the workspace's own code into one flat folder. Packages stay in node_modules. */
export async function bundle(entries, outdir) {
  await build({
    absWorkingDir: ROOT,
    entryPoints: { ...Object.fromEntries(workerEntries()), ...entries },
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    packages: 'external',
    tsconfig: join(ROOT, 'tsconfig.base.json'),
    logLevel: 'warning',
  });
}
