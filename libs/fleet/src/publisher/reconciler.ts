import type { ServiceContext } from '@usher/service';
import type { KnownEntry } from '../entry.ts';
import type { Announcement } from '../messages.ts';
import type { Roster } from '../roster.ts';
import type { Snapshot } from '../snapshot.ts';
import type { Leadership } from './leadership.ts';
import type { Ledger } from './ledger.ts';
import type { ApiOverlay } from './overlay.ts';
import type { OwnFiles } from './own-files.ts';
import { createRepairs, type Repairs } from './repair.ts';

/** What the entry names, as far as the snapshots can be had. */
export interface Versions {
  readonly live?: Snapshot | undefined;
  readonly candidate?: Snapshot | undefined;
}

interface Parts {
  readonly ledger: Ledger;
  readonly roster: Roster;
  readonly leadership: Leadership;
  readonly files: OwnFiles;
  readonly overlay: ApiOverlay;
  announce(announcement: Announcement): void;
  onVersions(versions: Versions): void;
}

/** Brings a watcher and the stores into agreement, which comes before any swap. */
export class Reconciler {
  readonly #context: ServiceContext;
  readonly #parts: Parts;
  readonly #repairs: Repairs;

  constructor(context: ServiceContext, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    this.#repairs = createRepairs(parts.ledger, parts.roster);
  }

  /** Reads the entry, and mends the stores. A leader also makes the entry its own, and then resolves to true. */
  async takeCharge(): Promise<boolean> {
    const { ledger, leadership, files, announce } = this.#parts;
    const { connectedAt } = leadership;
    const isEmpty = await ledger.read();
    const { entry } = ledger;
    if (isEmpty && connectedAt === leadership.connectedAt) leadership.isFirst = !entry;
    if (!entry) return leadership.hasLease && leadership.hasListened;

    // A standby keeps the live snapshot too, in case the store is lost.
    const live = await ledger.live(files.snapshot);
    // A candidate that this release cannot read must not keep it from leading.
    const candidate = await ledger.candidate(files.snapshot).catch(() => undefined);
    await this.#repairs.mend(live, candidate);
    this.#parts.onVersions({ live, candidate });
    const takesOver = entry.watcher.instance !== this.#context.instance;
    // The other writer may have taken the lease since the last tick.
    if (takesOver && leadership.hasLease) await leadership.claim();
    // Nothing is awaited from here to the write, so neither an edit nor a later entry can slip in.
    if (entry !== ledger.entry) return false;
    files.observe(entry, live);
    if (!leadership.hasLease) files.standBy(entry, leadership.leadersFiles);
    // The last writer refills an empty store without first listening.
    if (!leadership.hasLease || (takesOver && !leadership.hasListened)) return false;

    if (takesOver) this.#decideOnFiles(entry);
    if (this.#repairs.areHopeless) this.#replaceLostVersion(entry);
    if (takesOver || entry.committing || !ledger.inStore) {
      // This also fences off the last writer, and ends any hold that it left.
      const written = await ledger.write({ ...entry, committing: undefined }, this.#filesDealtWith(entry));
      announce({ step: 'abort', entry: written.sealed });
    }
    return true;
  }

  #decideOnFiles(entry: KnownEntry): void {
    const { files, leadership } = this.#parts;
    const { id, log } = this.#context;
    files.takeOver(entry, id, leadership.wasStandby(entry));
    if (!files.snapshot || files.arePending || files.areCurrent(entry)) return;
    log.warn({ version: files.snapshot.version }, 'the files hold a superseded version, which stays out of force');
  }

  /** Even files that were set aside are better than a version that no new member can load. */
  #replaceLostVersion({ version }: KnownEntry): void {
    const { files, overlay } = this.#parts;
    if (!files.snapshot || files.arePending || (files.snapshot.configuration.api && !overlay.isKnown)) return;
    this.#context.log.warn({ version }, 'the live snapshot is lost, so the files go live in its place');
    files.insist();
  }

  #filesDealtWith({ watcher }: KnownEntry): string | undefined {
    const { files } = this.#parts;
    if (files.snapshot && !files.arePending) return files.snapshot.version;
    return watcher.id === this.#context.id ? watcher.files : undefined;
  }
}
