// Policies that another program writes, as in `kustomize build . | usher check --policies - app.yaml`.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { readUpTo } from '@usher/basics';
import { fileProblem, formatMebibytes, MAX_MANIFEST_TOTAL_BYTES, type ReadFiles } from '@usher/manifests';

export async function isPipe(path: string): Promise<boolean> {
  if (path === '-') return true;
  const stats = await stat(path).catch(() => undefined);
  return stats !== undefined && (stats.isFIFO() || stats.isSocket());
}

export async function readPipe(given: string): Promise<ReadFiles> {
  const path = given === '-' ? '<stdin>' : given;
  const bytes = await readUpTo(given === '-' ? process.stdin : createReadStream(given), MAX_MANIFEST_TOTAL_BYTES);
  if (bytes) return { files: [{ path, bytes }], problems: [], paths: [] };
  const problem = fileProblem(path, `it gives more than ${formatMebibytes(MAX_MANIFEST_TOTAL_BYTES)}`);
  return { files: [], problems: [problem], paths: [] };
}

/** For whatever follows edits. */
export async function refusePipes({ policies = [] }: { policies?: string | string[] }): Promise<void> {
  for (const path of [policies].flat()) {
    if (await isPipe(path)) {
      throw new Error(`--policies ${path} is a pipe, which can be read only once: write it to a file, and give that`);
    }
  }
}
