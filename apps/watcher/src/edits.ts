import { stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import type { Configuration } from '@usher/manifests';
import type { SourceFiles } from '@usher/sources';

/** A file that is written in place must stay unchanged this long before it is read as finished. */
export const QUIET_MS = 150;

/** If such an edit also takes something away, it looks just like a file cut short, and must last longer. */
export const REMOVAL_QUIET_MS = 3000;

export interface Stamp {
  readonly inode: number;
  readonly size: number;
  readonly modifiedAt: number;
}

/** By path. A file that cannot be found has none. */
export type Stamps = ReadonlyMap<string, Stamp | undefined>;

export function stampsOf({ paths, readings }: SourceFiles): Stamps {
  const stamps = new Map<string, Stamp | undefined>(paths.map((path) => [path, undefined]));
  for (const [path, { stamp }] of readings) stamps.set(resolve(path), stamp);
  return stamps;
}

export async function stampFiles(paths: readonly string[]): Promise<Stamps> {
  const stamp = (path: string): Promise<Stamp | undefined> =>
    stat(path).then(
      ({ ino, size, mtimeMs }) => ({ inode: ino, size, modifiedAt: mtimeMs }),
      () => undefined,
    );
  return new Map(await Promise.all(paths.map(async (path) => [path, await stamp(path)] as const)));
}

/**
 * Whether every file that changed arrived whole, by a rename or a swapped link. A file that has gone or is empty
 * may be an editor's first step. `written` has the names of the files that the kernel saw being written to.
 */
export function isAtomic(before: Stamps, after: Stamps, written: ReadonlySet<string>): boolean {
  if ([...before.keys()].some((path) => !after.has(path))) return false;
  let replaced = false;
  for (const [path, now] of after) {
    const then = before.get(path);
    if (!now) return false;
    if (then?.inode === now.inode && then.size === now.size && then.modifiedAt === now.modifiedAt) continue;
    if (then?.inode === now.inode || now.size === 0 || written.has(basename(path))) return false;
    replaced = true;
  }
  return replaced;
}

/** Every object by kind and name, with the number of list items in it: validations, rules, actions and so on. */
function inventory(configuration: Configuration): Map<string, number> {
  const objects = [...configuration.resources, ...(configuration.objects ?? [])];
  const named = objects.map((object): [string, number] => [
    `${object.kind}/${object.metadata.namespace}/${object.metadata.name}`,
    countItems(object),
  ]);
  return new Map([...named, ['authorization', countItems(configuration.authorization)]]);
}

function countItems(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  return Object.values(value).reduce(
    (sum: number, each) => sum + countItems(each),
    Array.isArray(value) ? value.length : 0,
  );
}

export function removesSomething(before: Configuration, after: Configuration): boolean {
  const remaining = inventory(after);
  return [...inventory(before)].some(([name, items]) => (remaining.get(name) ?? -1) < items);
}
