import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { openEntry, type KnownEntry } from './entry.ts';
import type { Keys } from './signing.ts';
import { unpackSnapshot, type PackedSnapshot } from './snapshot.ts';

/** Line 1 is the sealed entry, and line 2 the snapshot's document. One file, so one rename replaces both. */
const SNAPSHOT_FILE = 'snapshot.jsonl';
const MODULES_FOLDER = 'modules';
const NEWLINE = 0x0a;

export interface SavedState {
  readonly entry: KnownEntry;
  readonly snapshot: PackedSnapshot;
  /** How long ago the store last confirmed it. */
  readonly ageMs: number;
}

const moduleFile = (digest: string): string => `${digest.replace(':', '-')}.wasm`;

async function writeAtomically(path: string, parts: readonly Uint8Array[]): Promise<void> {
  const staged = `${path}.${randomUUID()}.tmp`;
  try {
    const file = await open(staged, 'wx', 0o600);
    await file
      .writeFile(Buffer.concat(parts))
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(staged, path);
  } finally {
    await rm(staged, { force: true });
  }
}

export async function saveState(folder: string, entry: KnownEntry, snapshot: PackedSnapshot): Promise<void> {
  const modules = join(folder, MODULES_FOLDER);
  await mkdir(modules, { recursive: true, mode: 0o700 });
  for (const [digest, bytes] of snapshot.modules) {
    const path = join(modules, moduleFile(digest));
    const present = await readFile(path).catch(() => undefined);
    if (!present?.equals(bytes)) await writeAtomically(path, [bytes]);
  }
  const head = Buffer.from(`${JSON.stringify(entry.sealed)}\n`);
  await writeAtomically(join(folder, SNAPSHOT_FILE), [head, snapshot.document]);

  const needed = new Set(snapshot.moduleDigests.map(moduleFile));
  const unused = (await readdir(modules)).filter(
    (name) => /^sha256-[0-9a-f]{64}\.wasm/.test(name) && !needed.has(name),
  );
  await Promise.all(unused.map((name) => rm(join(modules, name), { force: true })));
}

/** Undefined when nothing was saved. Rejects when what is there fails its signature or a digest. */
export async function loadState(folder: string, keys: Keys, withModules: boolean): Promise<SavedState | undefined> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const names = await readdir(folder);
  // A process killed while it wrote leaves its staged file behind.
  const staged = names.filter((name) => name.startsWith(`${SNAPSHOT_FILE}.`) && name.endsWith('.tmp'));
  await Promise.all(staged.map((name) => rm(join(folder, name), { force: true })));
  if (!names.includes(SNAPSHOT_FILE)) return undefined;

  const path = join(folder, SNAPSHOT_FILE);
  const [bytes, { mtimeMs }] = await Promise.all([readFile(path), stat(path)]);
  const cut = bytes.indexOf(NEWLINE);
  const entry = openEntry(keys, JSON.parse(bytes.toString('utf8', 0, cut)));
  const read = async (digest: string): Promise<Uint8Array> =>
    digest === entry.version ? bytes.subarray(cut + 1) : readFile(join(folder, MODULES_FOLDER, moduleFile(digest)));
  const snapshot = await unpackSnapshot(entry.version, read, { withModules });
  return { entry, snapshot, ageMs: Math.max(0, Date.now() - mtimeMs) };
}

/** Notes that the saved version is still live, so that `--max-staleness` spans restarts. */
export async function touchState(folder: string): Promise<void> {
  const now = new Date();
  await utimes(join(folder, SNAPSHOT_FILE), now, now);
}
