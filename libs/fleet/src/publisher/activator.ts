import type { Refusal } from '../entry.ts';
import type { ActivationReply } from '../messages.ts';
import { digitsOf, NO_CANDIDATE, versionNamed } from '../reports/naming.ts';
import { shortVersion, type PackedSnapshot } from '../snapshot.ts';
import type { Ledger } from './ledger.ts';
import type { ApiOverlay } from './overlay.ts';
import type { OwnFiles } from './own-files.ts';
import type { Rollout } from './rollout.ts';
import type { Swap } from './swap.ts';

/** The ways in which a leader changes the live version: one for each cause of an `Activation`. Each needs a turn. */
export interface Activator {
  /** Swaps to the watcher's own files or makes them the candidate, if they are due. */
  files(): Promise<void>;
  /** Swaps if the live version lacks the cluster's present policies. */
  cluster(): Promise<void>;
  /** Swaps to the stored version, or the files, that an operator's `text` stands for. */
  activate(text: string): Promise<ActivationReply>;
  /** Swaps to the candidate, which `text` must stand for. */
  promote(text: string): Promise<ActivationReply>;
}

export interface ActivatorParts {
  readonly ledger: Ledger;
  readonly files: OwnFiles;
  readonly overlay: ApiOverlay;
  readonly swap: Swap;
  readonly rollout: Rollout;
  /** A swap to the files has ended. */
  onFilesTried(snapshot: PackedSnapshot, refusal: Refusal | undefined): Promise<void>;
  onError(error: unknown): void;
}

export function createActivator({
  ledger,
  files,
  overlay,
  swap,
  rollout,
  onFilesTried,
  onError,
}: ActivatorParts): Activator {
  const prune = (): Promise<void> => ledger.prune().catch(onError);

  const swapAndKeep: Swap = async (snapshot, ...rest) => {
    const refusal = await swap(snapshot, ...rest);
    await ledger.snapshot(snapshot.version, snapshot);
    return refusal;
  };

  const swapUnderTier: Swap = async (snapshot, ...rest) => {
    const live = snapshot.configuration.api || overlay.hasAnything ? await ledger.live(files.snapshot) : undefined;
    return swapAndKeep(await overlay.over(snapshot, live), ...rest);
  };

  return {
    async files() {
      const snapshot = files.due;
      if (!snapshot) return;
      // The first version has nothing to be tried against.
      const refusal =
        files.needTrial && ledger.entry
          ? void (await rollout.propose(snapshot))
          : await swapUnderTier(snapshot, 'files', snapshot.version);
      files.settle(snapshot, refusal);
      await onFilesTried(snapshot, refusal);
      await prune();
    },

    async cluster() {
      const live = overlay.hasAnything && (await ledger.live(files.snapshot));
      if (!live) return;
      await overlay.update(live, async (next) => {
        const refusal = await swapAndKeep(next, 'cluster', ledger.entry?.watcher.files);
        await prune();
        return refusal;
      });
    },

    async activate(text) {
      const own = files.snapshot;
      const version = versionNamed(text, ledger.entry, own && [own.version]);
      const refusal = await swapUnderTier(await ledger.snapshot(version, own), 'activate', own?.version);
      if (!refusal) files.settle(own);
      await prune();
      return refusal ? { refusal } : { version: ledger.entry?.version ?? version };
    },

    async promote(text) {
      const version = ledger.entry?.candidate?.version;
      if (!version) throw new Error(NO_CANDIDATE);
      if (text !== 'candidate' && !version.startsWith(`sha256:${digitsOf(text)}`))
        throw new Error(`nothing changed: the candidate is now ${shortVersion(version)}`);
      const snapshot = await ledger.snapshot(version, files.snapshot);
      const refusal = await swapUnderTier(snapshot, 'promote', ledger.entry?.watcher.files);
      await prune();
      return refusal ? { refusal } : { version: ledger.entry?.version ?? version };
    },
  };
}
