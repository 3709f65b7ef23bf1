import { filesOf, liveFiles, type Entry, type Refusal } from '../entry.ts';
import type { PackedSnapshot, Snapshot } from '../snapshot.ts';
import { isEcho, setAsideIn, shouldPublishOnTakeover } from './takeover.ts';

/** A refusal may pass, as when a member lacked a credentials file. Tries slow down to upstream's once a minute. */
const FIRST_RETRY_MS = 5000;
const LAST_RETRY_MS = 60_000;

/** A standby leaves an edit to the leader this long, since that usually sees the same one. */
const PATIENCE_TICKS = 3;

/** Says why these files must not replace the live version. It gets undefined if that cannot be read. */
export type Objection = (live: Snapshot | undefined) => string | undefined;

type Standing =
  /** The watcher started with them. It decides about them when it takes the lease. */
  | { readonly is: 'found' }
  /** They changed while it ran. A standby takes the lease for them once its `patience` is used up. */
  | { readonly is: 'edited'; readonly from: string | undefined; patience: number; idleTicks: number }
  /** They are published as soon as it leads. `atOnce` means even under a shadow rollout. */
  | { readonly is: 'wanted'; readonly atOnce?: true }
  | { readonly is: 'refused'; readonly refusal: Refusal; readonly notBefore: number; readonly retryMs: number }
  /** They are live or the candidate, or have been, or were passed over. Only an edit or an operator brings them back. */
  | { readonly is: 'done' };

/** A watcher's last valid files, and whether they should go live. */
export class OwnFiles {
  snapshot: PackedSnapshot | undefined;
  revision: string | undefined;
  /** What their `Objection` says at present. */
  withheld: string | undefined;

  #standing: Standing = { is: 'done' };
  #objection: Objection | undefined;
  #current: string | undefined;
  readonly #proposes: boolean;

  /** With `proposes`, an edit becomes the candidate. */
  constructor(proposes: boolean) {
    this.#proposes = proposes;
  }

  get refusal(): Refusal | undefined {
    return this.#standing.is === 'refused' ? this.#standing.refusal : undefined;
  }

  get arePending(): boolean {
    return this.#standing.is !== 'done';
  }

  /** The files, if a leader should swap to them now. */
  get due(): PackedSnapshot | undefined {
    const standing = this.#standing;
    const mustWait = standing.is === 'refused' && performance.now() < standing.notBefore;
    return this.arePending && !this.withheld && !mustWait ? this.snapshot : undefined;
  }

  get needTrial(): boolean {
    return this.#proposes && !(this.#standing.is === 'wanted' && this.#standing.atOnce);
  }

  /** Whether publishing them would change nothing. */
  areCurrent(entry: Entry | undefined): boolean {
    return entry !== undefined && this.#currentIn(entry) === this.snapshot?.version;
  }

  #currentIn(entry: Entry): string {
    return this.#proposes && entry.candidate ? filesOf(entry.candidate) : liveFiles(entry);
  }

  objectTo(live: Snapshot | undefined): string | undefined {
    return this.#objection?.(live);
  }

  set(snapshot: PackedSnapshot, isEdit: boolean, objection: Objection | undefined): void {
    const from = this.snapshot?.version;
    this.#objection = objection;
    if (snapshot.version === from && !this.withheld) return;
    this.snapshot = snapshot;
    this.withheld = undefined;
    this.#standing = isEdit ? { is: 'edited', from, patience: PATIENCE_TICKS, idleTicks: 0 } : { is: 'found' };
  }

  /** Call it after each read of the entry. */
  observe(entry: Entry, live: Snapshot | undefined): void {
    const [standing, current] = [this.#standing, this.#currentIn(entry)];
    const hasMoved = current !== (this.#current ?? current);
    this.#current = current;
    if (standing.is === 'edited' && hasMoved) standing.idleTicks = 0;
    // Whatever has gone live since a refusal was chosen later than these files.
    if (standing.is === 'refused' ? hasMoved : this.areCurrent(entry)) this.dismiss();
    const objection = this.objectTo(live);
    this.withheld = this.areCurrent(entry) ? undefined : objection;
  }

  /** Call it after `observe` while another watcher leads, with the version of that one's files if it is known. */
  standBy(entry: Entry, leadersFiles: string | undefined): void {
    const [standing, files] = [this.#standing, this.snapshot?.version];
    if (!files || standing.is === 'found') return;
    const isPassed = standing.is === 'edited' ? isEcho(entry, standing.from, files) : setAsideIn(entry).includes(files);
    if (isPassed) this.dismiss();
    else if (standing.is === 'edited' && leadersFiles === files) this.#standing = { is: 'wanted' };
  }

  /** Call it once a tick on a standby. True means that the leader has missed an edit. */
  needLease(): boolean {
    const standing = this.#standing;
    if (standing.is !== 'edited' || this.withheld || ++standing.idleTicks <= standing.patience) return false;
    // Two watchers with different edits must not take the lease from each other faster than a swap can end.
    standing.patience *= 2;
    return true;
  }

  takeOver(entry: Entry, id: string, wasStandby: boolean): void {
    const files = this.snapshot?.version;
    if (!files || this.areCurrent(entry)) return;
    // The last watcher died while it was committing this very version.
    if (entry.committing === files) this.insist();
    if (this.#standing.is !== 'found') return;
    this.#standing = { is: shouldPublishOnTakeover(entry, id, files, wasStandby) ? 'wanted' : 'done' };
  }

  insist(): void {
    if (['found', 'done'].includes(this.#standing.is)) this.#standing = { is: 'wanted', atOnce: true };
  }

  dismiss(): void {
    this.#standing = { is: 'done' };
  }

  /** Notes the end of a swap to `snapshot`, or of an operator's choice against it. A later edit is left alone. */
  settle(snapshot: PackedSnapshot | undefined, refusal?: Refusal): void {
    if (snapshot !== this.snapshot) return;
    if (!refusal) return this.dismiss();
    const retryMs =
      this.#standing.is === 'refused' ? Math.min(2 * this.#standing.retryMs, LAST_RETRY_MS) : FIRST_RETRY_MS;
    this.#standing = { is: 'refused', refusal, notBefore: performance.now() + retryMs, retryMs };
  }
}
