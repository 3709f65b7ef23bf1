import { closeSync, openSync, readSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { readUpTo } from '@usher/basics';

export const STANDARD_INPUT = '-';
export const isLineFile = (file: string): boolean => /\.(jsonl|ndjson)$/i.test(file);

export function cannotRead(path: string, error: NodeJS.ErrnoException): Error {
  return new Error(`cannot read ${path}: ${error.code === 'ENOENT' ? 'no such file or directory' : error.message}`);
}

const refusing =
  (path: string) =>
  (error: Error): never => {
    throw cannotRead(path, error);
  };

export const isHidden = (name: string): boolean => name.startsWith('.') || name === 'node_modules';

/** The path itself, or the YAML and JSON files at any depth below it, by name, but for what `skips` picks. */
export async function listFiles(
  path: string,
  skips: (name: string, path: string) => boolean = isHidden,
): Promise<string[]> {
  const files: string[] = [];
  const visited = new Set<string>();

  async function walk(directory: string): Promise<void> {
    // Links can form a loop.
    const real = await realpath(directory);
    if (visited.has(real)) return;
    visited.add(real);
    const entries = await readdir(directory, { withFileTypes: true }).catch(refusing(directory));
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const inner = join(directory, entry.name);
      const isDirectory = (entry.isSymbolicLink() ? await stat(inner).catch(() => entry) : entry).isDirectory();
      if (!(isDirectory || /\.(ya?ml|json)$/i.test(inner) || isLineFile(inner)) || skips(entry.name, inner)) continue;
      if (isDirectory) await walk(inner);
      else files.push(inner);
    }
  }

  if (path === STANDARD_INPUT || !(await stat(path).catch(refusing(path))).isDirectory()) return [path];
  await walk(path);
  return files;
}

export const displayName = (file: string): string => (file === STANDARD_INPUT ? '<stdin>' : file);

export const CHUNK_BYTES = 64 * 1024;
const buffer = Buffer.allocUnsafe(CHUNK_BYTES);

/** A command has nothing else to do meanwhile, and for small files a stream takes several times as long. */
function* readChunks(file: string): Iterable<Buffer> {
  const descriptor = openSync(file, 'r');
  try {
    for (let size; (size = readSync(descriptor, buffer)) > 0;) yield Buffer.from(buffer.subarray(0, size));
  } finally {
    closeSync(descriptor);
  }
}

export async function* chunksOf(file: string): AsyncIterable<Buffer> {
  try {
    yield* file === STANDARD_INPUT ? process.stdin : readChunks(file);
  } catch (error) {
    throw cannotRead(displayName(file), error as Error);
  }
}

/** The most that is parsed at once. Recordings are read by line, and may be of any size. */
export const MAX_INPUT_BYTES = 64 * 1024 * 1024;

export async function readWhole(file: string): Promise<Buffer> {
  const bytes = await readUpTo(chunksOf(file), MAX_INPUT_BYTES);
  if (!bytes) throw new Error(`${displayName(file)} is larger than 64 MiB: split it`);
  return bytes;
}

/** Reads a pipe to its end, so that it can be read more than once. All but its start is held compressed. */
export async function heldChunksOf(pipe: string): Promise<() => AsyncIterable<Buffer>> {
  const held: (() => Buffer)[] = [];
  let size = 0;
  for await (const chunk of chunksOf(pipe)) {
    if ((size += chunk.length) <= 16 * CHUNK_BYTES) held.push(constantly(chunk));
    else held.push(await compressed(chunk));
  }
  return async function* () {
    for (const restore of held) yield restore();
  };
}

const constantly = (chunk: Buffer) => (): Buffer => chunk;

async function compressed(chunk: Buffer): Promise<() => Buffer> {
  const { deflateRawSync, inflateRawSync } = await import('node:zlib');
  // The copy lets go of the larger buffer that zlib wrote into.
  const packed = new Uint8Array(deflateRawSync(chunk, { level: 1 }));
  return () => inflateRawSync(packed);
}
