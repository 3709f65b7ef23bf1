import * as fs from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap, promisify } from 'node:util';
import {
  fileProblem,
  formatMebibytes,
  MAX_MANIFEST_FILE_BYTES,
  MAX_MANIFEST_TOTAL_BYTES,
  type Problem,
  type ReadFiles,
  type SourceFile,
} from '@usher/manifests';

export interface Stamp {
  readonly inode: number;
  readonly size: number;
  readonly modifiedAt: number;
  readonly changedAt: number;
  /** Whether any later write is sure to give it another stamp. */
  readonly isSettled: boolean;
}

/** By path. A file that could not be read has only its stamp. */
export type Readings = ReadonlyMap<string, { readonly stamp: Stamp; readonly file?: SourceFile }>;

/** Spares a poll from reading the files that have not changed. */
export interface Memory {
  readonly earlier: Readings;
  readonly present: Map<string, NonNullable<ReturnType<Readings['get']>>>;
}

interface Entry {
  path: string;
  stamp: Stamp | Error;
}

interface Disk {
  stat(path: string): Promise<fs.Stats>;
  readFile(path: string): Promise<Buffer>;
}

/** For many small files, these take much less CPU than their counterparts in node:fs/promises. */
const IN_BACKGROUND: Disk = { stat: promisify(fs.stat), readFile: promisify(fs.readFile) };

/** Several times quicker again, but a slow mount would stop the thread. So it is only for a first reading. */
const AT_ONCE: Disk = { stat: async (path) => fs.statSync(path), readFile: async (path) => fs.readFileSync(path) };

/** Some file systems keep times only to the second or two, so two writes that close may leave one stamp. */
const SETTLED_MS = 2000;

/** Enough to keep the thread pool busy, and far below any limit on open files. */
const BATCH_SIZE = 32;
const MAX_ATTEMPTS = 10;

export function describeFailure(error: unknown): string {
  const { errno = 0, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}

function compareBytewise(left: string, right: string): number {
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

async function stampOf(path: string, disk: Disk): Promise<Stamp> {
  const stats = await disk.stat(path);
  if (!stats.isFile()) throw new Error('not a regular file');
  const isSettled = Date.now() - stats.ctimeMs > SETTLED_MS;
  return { inode: stats.ino, size: stats.size, modifiedAt: stats.mtimeMs, changedAt: stats.ctimeMs, isSettled };
}

function inspect(paths: string[], disk: Disk): Promise<Entry[]> {
  return inBatches(paths, async (path) => ({ path, stamp: await stampOf(path, disk).catch((error: Error) => error) }));
}

function isSame(one: Entry['stamp'] | undefined, other: Entry['stamp']): boolean {
  if (one instanceof Error || other instanceof Error) return String(one) === String(other);
  return one?.inode === other.inode && one.size === other.size && one.changedAt === other.changedAt;
}

function recall({ path, stamp }: Entry, { earlier }: Memory): SourceFile | undefined {
  const known = earlier.get(path);
  return known?.stamp.isSettled && isSame(known.stamp, stamp) ? known.file : undefined;
}

async function readEntries(entries: Entry[], memory: Memory, disk: Disk): Promise<ReadFiles> {
  let total = 0;
  const results = await inBatches(entries, async (entry): Promise<SourceFile | Problem> => {
    const { path, stamp } = entry;
    const unreadable = (error: unknown): Problem => fileProblem(path, `unable to read: ${describeFailure(error)}`);
    if (stamp instanceof Error) return unreadable(stamp);
    memory.present.set(path, { stamp });
    if (stamp.size > MAX_MANIFEST_FILE_BYTES) {
      return fileProblem(path, `the file is larger than ${formatMebibytes(MAX_MANIFEST_FILE_BYTES)}`, 'split it');
    }
    if ((total += stamp.size) > MAX_MANIFEST_TOTAL_BYTES) {
      return fileProblem(
        path,
        `with this file the directory holds more than ${formatMebibytes(MAX_MANIFEST_TOTAL_BYTES)}`,
      );
    }
    const file = recall(entry, memory) ?? (await disk.readFile(path).then((bytes) => ({ path, bytes }), unreadable));
    if ('bytes' in file) memory.present.set(path, { stamp, file });
    return file;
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
export async function readTogether(
  list: () => Promise<string[]>,
  memory: Memory = { earlier: new Map(), present: new Map() },
): Promise<ReadFiles> {
  const disk = memory.earlier.size === 0 ? AT_ONCE : IN_BACKGROUND;
  let entries = await inspect(await list(), disk);
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const before = entries;
    const result = await readEntries(before, memory, disk);
    if (before.length > 0 && before.every((entry) => recall(entry, memory))) return result;
    entries = await inspect(await list(), disk);
    const isUnchanged = ({ path, stamp }: Entry, index: number): boolean =>
      path === before[index]?.path && isSame(before[index].stamp, stamp);
    if (entries.length === before.length && entries.every(isUnchanged)) return result;
    for (const { path } of before) memory.present.delete(path);
  }
  throw new Error('the files kept changing while they were read');
}
