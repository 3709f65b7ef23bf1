import { createReadStream } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';

export const STANDARD_INPUT = '-';
export const isLineFile = (file: string): boolean => /\.(jsonl|ndjson)$/i.test(file);

export function cannotRead(path: string, error: NodeJS.ErrnoException): Error {
  return new Error(`cannot read ${path}: ${error.code === 'ENOENT' ? 'no such file or directory' : error.message}`);
}

/** The path itself, or the YAML and JSON files at any depth below it, by name. Of hidden entries, only `wanted`. */
export async function listFiles(
  path: string,
  wanted: readonly string[] = [],
  visited = new Set<string>(),
): Promise<string[]> {
  const refuse = (error: Error): never => {
    throw cannotRead(path, error);
  };
  if (path === STANDARD_INPUT || !(await stat(path).catch(refuse)).isDirectory()) return [path];
  // Links can form a loop.
  const real = await realpath(path);
  if (visited.has(real)) return [];
  visited.add(real);

  const files: string[][] = [];
  const entries = await readdir(path, { withFileTypes: true }).catch(refuse);
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if ((entry.name.startsWith('.') && !wanted.includes(entry.name)) || entry.name === 'node_modules') continue;
    const inner = join(path, entry.name);
    const target = entry.isSymbolicLink() ? await stat(inner).catch(() => entry) : entry;
    if (target.isDirectory() || /\.(ya?ml|json)$/i.test(inner) || isLineFile(inner)) {
      files.push(await listFiles(inner, wanted, visited));
    }
  }
  return files.flat();
}

export const displayName = (file: string): string => (file === STANDARD_INPUT ? '<stdin>' : file);

export async function* chunksOf(file: string): AsyncIterable<Buffer> {
  const stream: Readable = file === STANDARD_INPUT ? process.stdin : createReadStream(file);
  try {
    yield* stream;
  } catch (error) {
    throw cannotRead(displayName(file), error as Error);
  }
}

/** The most that is parsed at once. Recordings are read by line, and may be of any size. */
export const MAX_INPUT_BYTES = 64 * 1024 * 1024;

export async function readWhole(file: string, chunks = chunksOf(file)): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    if ((size += chunk.length) > MAX_INPUT_BYTES)
      throw new Error(`${displayName(file)} is larger than 64 MiB: split it`);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}
