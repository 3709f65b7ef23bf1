import { stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { IGNORE_FILE, isManifestName, type SourceFiles } from '@usher/sources';
import { createDirectoryEvents } from './directory-events.ts';

/** The events that concern the sources' files and their Wasm modules. */
export interface FileEvents {
  /** The names of those that the kernel saw being written to. The caller clears it. */
  readonly written: Set<string>;
  follow(files: SourceFiles, moduleFiles: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

const inodeOf = (path: string): Promise<number | undefined> =>
  stat(path).then(
    ({ ino }) => ino,
    () => undefined,
  );

export function createFileEvents(onEvent: () => void, onError: (error: unknown) => void): FileEvents {
  const written = new Set<string>();
  let names = new Set<string>();
  let watched = '';
  const events = createDirectoryEvents((name) => {
    // A neighbour that is written to, such as a log, is none of the watcher's business.
    if (name && !names.has(name) && !isManifestName(name) && name !== IGNORE_FILE) return;
    if (name) written.add(name);
    onEvent();
  }, onError);

  return {
    written,
    async follow({ paths, watchPaths }, moduleFiles) {
      names = new Set([...paths, ...moduleFiles].map((path) => basename(path)));
      for (const name of written) if (!names.has(name)) written.delete(name);
      const wanted = [...new Set([...watchPaths, ...moduleFiles.map((file) => dirname(file))])];
      // A watch follows an inode, so a directory that was replaced needs a new one.
      const inodes = await Promise.all(wanted.map(inodeOf));
      const key = JSON.stringify([wanted, inodes]);
      if (key === watched) return;
      watched = key;
      await events.watch(wanted.filter((_, index) => inodes[index] !== undefined));
    },
    close: events.close,
  };
}
