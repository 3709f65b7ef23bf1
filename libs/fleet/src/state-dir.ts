import { messageOf } from '@usher/basics';
import type { ServiceContext } from '@usher/service';
import type { KnownEntry } from './entry.ts';
import type { Keys } from './signing.ts';
import type { PackedSnapshot } from './snapshot.ts';
import { loadState, saveState, touchState, type SavedState } from './state-files.ts';

/** Its failures are reported and no more: a service can do without it as long as NATS is there. */
export interface StateDir {
  /** Undefined when nothing was saved, or what is there cannot be trusted. */
  load(): Promise<SavedState | undefined>;
  /** Saves a live version in the background. For one that is saved already, it only notes the time. */
  save(entry: KnownEntry, snapshot: PackedSnapshot): void;
  idle(): Promise<void>;
}

export function openStateDir(
  { log, health }: ServiceContext,
  keys: Keys,
  folder: string | undefined,
  withModules: boolean,
): StateDir | undefined {
  if (!folder) return undefined;
  let wanted: [KnownEntry, PackedSnapshot] | undefined;
  let savedAs: string | undefined;
  let lastError: string | undefined;
  let queue = Promise.resolve();

  /** Writes one state at a time, and skips those that were overtaken while they waited. */
  const write = async (): Promise<void> => {
    if (!wanted) return;
    const [entry, snapshot] = wanted;
    wanted = undefined;
    try {
      // Other writes of the entry, such as a hold, change nothing that a restart needs.
      const state = JSON.stringify([entry.sequence, entry.candidate]);
      await (state === savedAs ? touchState(folder) : saveState(folder, entry, snapshot));
      savedAs = state;
      lastError = undefined;
      health.set('state-dir', undefined);
    } catch (error) {
      const code = (error as NodeJS.ErrnoException).code ?? messageOf(error);
      if (code !== lastError) log.error({ folder, error: messageOf(error) }, 'could not save the snapshot');
      savedAs = undefined;
      lastError = code;
      health.set('state-dir', `cannot write to --state-dir ${folder} (${code}), so a restart has nothing to go by`);
    }
  };

  return {
    load: () =>
      loadState(folder, keys, withModules).catch((error: unknown) => {
        log.error({ folder, error: messageOf(error) }, 'ignored the saved snapshot');
        return undefined;
      }),
    save(entry, snapshot) {
      if (!wanted) queue = queue.then(write);
      wanted = [entry, snapshot];
    },
    idle: () => queue,
  };
}
