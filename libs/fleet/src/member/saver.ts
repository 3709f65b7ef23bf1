import { messageOf } from '@usher/bus';
import type { ServiceContext } from '@usher/service';
import type { KnownEntry } from '../entry.ts';
import type { PackedSnapshot } from '../snapshot.ts';
import { saveState, touchState } from './state-dir.ts';

export interface Saver {
  /** Saves a version that is live. For one that is saved already, it only notes the time. */
  save(entry: KnownEntry, snapshot: PackedSnapshot): void;
  idle(): Promise<void>;
}

/** Writes in the background, one state at a time, and skips those that were overtaken while they waited. */
export function createSaver({ log }: ServiceContext, folder: string): Saver {
  let wanted: [KnownEntry, PackedSnapshot] | undefined;
  let savedSequence: number | undefined;
  let lastError: string | undefined;
  let queue = Promise.resolve();

  async function write(): Promise<void> {
    if (!wanted) return;
    const [entry, snapshot] = wanted;
    wanted = undefined;
    try {
      await (entry.sequence === savedSequence ? touchState(folder) : saveState(folder, entry, snapshot));
      savedSequence = entry.sequence;
      lastError = undefined;
    } catch (error) {
      const code = (error as NodeJS.ErrnoException).code ?? messageOf(error);
      if (code !== lastError) log.error({ folder, error: messageOf(error) }, 'could not save the snapshot');
      savedSequence = undefined;
      lastError = code;
    }
  }

  return {
    save(entry, snapshot) {
      if (!wanted) queue = queue.then(write);
      wanted = [entry, snapshot];
    },
    idle: () => queue,
  };
}
