// The scripts that apps/cli/src/precompiled.ts loads.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { writeLicences } from './licences.mjs';

export const SCRIPTS = ['all', 'check'];

/** The packages that nearly every start needs. Finding their hundreds of files would take longer than running them. */
const BUNDLED = [
  '@opentelemetry/api',
  'chokidar',
  'commander',
  'fastify',
  'ignore',
  'js-yaml',
  'lru-cache',
  'pino',
  'prom-client',
];

/** Fastify loads these only for schemas, which no route has. */
const NEVER_LOADED = ['@fastify/ajv-compiler', '@fastify/fast-json-stringify-compiler'];

export async function bundleScripts(options) {
  const { dependencies } = JSON.parse(readFileSync(join(options.absWorkingDir, 'package.json'), 'utf8'));
  const { metafile } = await build({
    ...options,
    entryPoints: Object.fromEntries(SCRIPTS.map((name) => [`${name}.script`, `apps/cli/src/scripts/${name}.ts`])),
    packages: 'bundle',
    external: [...Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)), ...NEVER_LOADED],
    metafile: true,
    format: 'cjs',
    banner: { js: '(function (require, module, moduleUrl) {' },
    footer: { js: '})' },
    // Each run reads and hashes the whole text. Names stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'none',
    lineLimit: 500,
    define: { 'import.meta.url': 'moduleUrl' },
    supported: { 'dynamic-import': false },
  });
  const files = Object.keys(metafile.inputs).map((file) => join(options.absWorkingDir, file));
  writeLicences(files, options.outdir);
}
