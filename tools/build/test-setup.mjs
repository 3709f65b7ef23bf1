import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundle, ROOT } from './bundle.mjs';

/** Gives each test run a fresh build of its own, so that no test runs a stale command, unless USHER names one. */
export default async function setup() {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const outdir = mkdtempSync(join(ROOT, '.cache/test-'));
  process.env.USHER_SCRATCH = mkdtempSync(join(tmpdir(), 'usher-test-'));
  if (!process.env.USHER) {
    process.env.USHER = join(outdir, 'usher.js');
    // esbuild has printed the cause. Tests that start the command fail; those of a lib can still run.
    await bundle({ usher: 'apps/cli/src/main.ts' }, outdir).catch(() => undefined);
  }
  return () => [outdir, process.env.USHER_SCRATCH].forEach((path) => rmSync(path, { recursive: true, force: true }));
}
