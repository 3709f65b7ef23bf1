// Runs a TypeScript tool: run.mjs FILE.ts [arguments]. Node 20 cannot load TypeScript by itself.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundle, ROOT } from './bundle.mjs';

const [entry] = process.argv.splice(2, 1);
mkdirSync(join(ROOT, '.cache'), { recursive: true });
const outdir = mkdtempSync(join(ROOT, '.cache/run-'));
process.on('exit', () => rmSync(outdir, { recursive: true, force: true }));

await bundle({ tool: resolve(entry) }, outdir);
await import(pathToFileURL(join(outdir, 'tool.js')).href);
