// Writes the type declarations of the package's entry points into dist/types.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { sourceOf } from './aliases.mjs';
import { entryPoints, ROOT } from './bundle.mjs';

const outDir = join(ROOT, 'dist/types');
const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.base.json'), ts.sys.readFile);
const { options } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
const emitting = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true, rootDir: ROOT, outDir };

/** An installed package has no path aliases, so imports of libs become relative. */
function write(file, text) {
  const emitted = (alias) => join(outDir, relative(ROOT, sourceOf(alias)));
  const pathTo = (alias) => `./${relative(dirname(file), emitted(alias)).replaceAll('\\', '/')}`;
  const relocated = text.replace(/(['"])(@usher\/[\w/-]+)\1/g, (_, quote, alias) => quote + pathTo(alias) + quote);
  mkdirSync(dirname(file), { recursive: true });
  // TypeScript loads Node's types only when asked to.
  const head = file.includes('entry-points') ? '/// <reference types="node" />\n' : '';
  writeFileSync(file, head + relocated.replace(/(['"]\.[^'"]*)\.ts(['"])/g, '$1.js$2'));
}

rmSync(outDir, { recursive: true, force: true });
const { diagnostics } = ts
  .createProgram(Object.values(entryPoints()), { ...options, ...emitting })
  .emit(undefined, write);
if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
