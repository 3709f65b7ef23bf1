import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratch } from './files.ts';
import { run } from './processes.ts';

/** Release 0.1. */
const COMMIT = 'dde19d5';

async function succeed(command: string, args: string[], cwd: string): Promise<void> {
  const { code, stderr } = await run(command, args, { cwd });
  if (code !== 0) throw new Error(`cannot build ${COMMIT}, which needs the repository's whole history: ${stderr}`);
}

async function extract(paths: string[], folder: string): Promise<void> {
  await succeed('git', ['archive', '--output', join(folder, 'source.tar'), COMMIT, ...paths], ROOT);
  await succeed('tar', ['-xf', 'source.tar'], folder);
}

/** A copy of one of the first release's folders or files. */
export async function fromFirstRelease(path: string): Promise<string> {
  const folder = scratch();
  await extract([path], folder);
  return join(folder, path);
}

/** Builds the first release from the repository's history, once, and gives the path of its command. */
export async function buildFirstRelease(): Promise<string> {
  // Under the checkout, it finds the same packages.
  const kept = join(ROOT, '.cache', `release-${COMMIT}`);
  if (!existsSync(kept)) {
    mkdirSync(join(ROOT, '.cache'), { recursive: true });
    const folder = mkdtempSync(`${kept}.`);
    try {
      await extract(['apps', 'libs', 'tools/build', 'package.json', 'tsconfig.base.json'], folder);
      await succeed(process.execPath, ['tools/build/build.mjs'], folder);
      for (const name of ['source.tar', 'apps', 'libs', 'tools']) rmSync(join(folder, name), { recursive: true });
      if (!existsSync(kept)) renameSync(folder, kept);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
  return join(kept, 'dist/usher.js');
}
