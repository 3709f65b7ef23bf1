import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { natsClient } from './nats-client.mjs';
import { bundleScripts } from './scripts.mjs';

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

const COMMON = {
  absWorkingDir: ROOT,
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  packages: 'external',
  tsconfig: join(ROOT, 'tsconfig.base.json'),
  logLevel: 'warning',
};

/** The console's script and style, with their libraries and those libraries' licences, as two texts. */
async function bundleConsole(outdir) {
  const licence = (name) => `${name}\n${readFileSync(join(ROOT, 'node_modules', name, 'LICENSE'), 'utf8')}`;
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['apps/console/src/main.tsx', 'apps/console/src/styles/index.css'],
    outdir,
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    footer: { js: `/*!\n${['preact', 'uplot'].map(licence).join('\n')}*/` },
    logLevel: 'warning',
  });
  const textOf = (extension) => outputFiles.find(({ path }) => path.endsWith(extension)).text;
  writeFileSync(join(outdir, 'console-assets.json'), JSON.stringify({ script: textOf('.js'), style: textOf('.css') }));
}

/** Bundles the workspace's own code into one flat folder. Packages but the NATS client stay in node_modules. */
export async function bundle(entries, outdir, plugins = []) {
  const entryPoints = { ...Object.fromEntries(workerEntries()), ...entries };
  await build({ ...COMMON, entryPoints, outdir, plugins: [...plugins, natsClient], splitting: true, format: 'esm' });
  if (entries.usher) await bundleScripts({ ...COMMON, outdir, plugins });
  if (entries.usher || entries.main?.includes('aggregator')) await bundleConsole(outdir);
}
