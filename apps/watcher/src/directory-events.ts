import { basename, resolve } from 'node:path';
import { watch, type FSWatcher } from 'chokidar';

export interface DirectoryEvents {
  /** Watches these directories, and no others. Resolves once their events are being received. */
  watch(directories: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

/**
 * Reports the kernel's own events, which tell a write from a rename: `written` is the name of a file that was written
 * to. chokidar's higher-level events do not, and they miss the swap of a ConfigMap's `..data` link.
 */
export function createDirectoryEvents(
  onEvent: (written: string | undefined) => void,
  onError: (error: unknown) => void,
): DirectoryEvents {
  let watcher: FSWatcher | undefined;
  let closed = false;

  return {
    async watch(directories) {
      const wanted = new Set(directories.map((directory) => resolve(directory)));
      await watcher?.close();
      if (closed || !wanted.size) return;
      // A directory's watch sees all its entries, so they need none of their own.
      const started = watch([...wanted], {
        depth: 0,
        ignoreInitial: true,
        ignored: (path) => !wanted.has(resolve(path)),
      });
      watcher = started.on('raw', (event, name) => onEvent(event === 'change' && name ? basename(name) : undefined));
      await new Promise<void>((ready) =>
        started
          .once('ready', ready)
          .on('error', onError)
          .once('error', () => ready()),
      );
    },
    async close() {
      closed = true;
      await watcher?.close();
    },
  };
}
