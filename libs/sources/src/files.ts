import type { BigIntStats } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import {
  fileProblem,
  formatMebibytes,
  MAX_MANIFEST_FILE_BYTES,
  MAX_MANIFEST_TOTAL_BYTES,
  type Problem,
  type ReadFiles,
  type SourceFile,
} from '@usher/manifests';

interface Entry {
  path: string;
  stats: BigIntStats | Error;
}

/** Enough to keep the thread pool busy, and far below any limit on open files. */
const BATCH_SIZE = 32;
const MAX_ATTEMPTS = 10;

export function describeFailure(error: unknown): string {
  const { errno = 0, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}

export function compareBytewise(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}

async function inBatches<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += BATCH_SIZE) {
    results.push(...(await Promise.all(items.slice(start, start + BATCH_SIZE).map(work))));
  }
  return results;
}

export const isManifestName = (name: string): boolean => /\.(?:yaml|yml|json)$/i.test(name);

/** A directory's manifest files, by kube-apiserver's rules. Rejects when it cannot be listed. */
export async function listManifests(directory: string): Promise<string[]> {
  const entries = await readdir(directory, { withFileTypes: true });
  return entries
    .filter((entry) => !entry.isDirectory() && isManifestName(entry.name))
    .map(({ name }) => name)
    .sort(compareBytewise)
    .map((name) => join(directory, name));
}

function inspect(paths: string[]): Promise<Entry[]> {
  return inBatches(paths, async (path) => ({
    path,
    stats: await stat(path, { bigint: true }).catch((error: Error) => error),
  }));
}

function identify(entries: Entry[]): string {
  return entries
    .map(
      ({ path, stats }) =>
        `${path}\0${stats instanceof Error ? stats.message : `${stats.ino} ${stats.size} ${stats.ctimeNs}`}`,
    )
    .join('\0');
}

async function readEntries(entries: Entry[]): Promise<ReadFiles> {
  let total = 0;
  const results = await inBatches(entries, async ({ path, stats }): Promise<SourceFile | Problem> => {
    const unreadable = (error: unknown): Problem => fileProblem(path, `unable to read: ${describeFailure(error)}`);
    if (stats instanceof Error) return unreadable(stats);
    if (!stats.isFile()) return fileProblem(path, 'unable to read: not a regular file');
    if (stats.size > MAX_MANIFEST_FILE_BYTES) {
      return fileProblem(path, `the file is larger than ${formatMebibytes(MAX_MANIFEST_FILE_BYTES)}`, 'split it');
    }
    if ((total += Number(stats.size)) > MAX_MANIFEST_TOTAL_BYTES) {
      return fileProblem(
        path,
        `with this file the directory holds more than ${formatMebibytes(MAX_MANIFEST_TOTAL_BYTES)}`,
      );
    }
    return readFile(path).then((bytes) => ({ path, bytes }), unreadable);
  });
  return {
    files: results.filter((each) => 'bytes' in each).filter(({ bytes }) => bytes.length > 0),
    problems: results.filter((each) => 'message' in each),
    paths: entries.map(({ path }) => path),
  };
}

/**
 * Reads files as they all were at one moment. Without the second look, a ConfigMap's swap in mid-read would give
 * some files of each version: a configuration that nobody wrote. Rejects when `list` does.
 */
export async function readTogether(list: () => Promise<string[]>): Promise<ReadFiles> {
  let entries = await inspect(await list());
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const result = await readEntries(entries);
    const before = identify(entries);
    entries = await inspect(await list());
    if (identify(entries) === before) return result;
  }
  throw new Error('the files kept changing while they were read');
}
