import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Writes nothing if any of the files is there already, even as a broken link. */
export function writeRepository(folder: string, files: ReadonlyMap<string, string>): void {
  const paths = [...files.keys()].map((name) => join(folder, name));
  const taken = paths.filter((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken.length > 0) {
    const more = taken.length > 1 ? ` and ${taken.length - 1} more of the files exist` : ' exists';
    throw new Error(`${taken[0]}${more} already, so nothing was written. Give a new folder.`);
  }
  // Folders come first, so that a file in the place of one stops this before anything is written.
  for (const path of paths) mkdirSync(dirname(path), { recursive: true });
  for (const [name, text] of files) writeFileSync(join(folder, name), text, { flag: 'wx' });
}
