import { messageOf } from '@usher/basics';
import type { Headers, Unsubscribe } from '@usher/bus';
import type { ApiTier } from '@usher/manifests';
import type { ServiceContext } from '@usher/service';
import { liveFiles, type Activation, type KnownEntry, type Refusal } from '../entry.ts';
import type { FleetOptions } from '../flags.ts';
import * as messages from '../messages.ts';
import type { ActivationReply, ActivationRequest, Announcement, Condition, Heartbeat } from '../messages.ts';
import { joinRollCalls, keysOf, type Presence } from '../presence.ts';
import { keepRoster, type Roster } from '../roster.ts';
import { seal, unseal, type KeyOptions, type Keys, type Sealed } from '../signing.ts';
import type { PackedSnapshot } from '../snapshot.ts';
import { openStateDir } from '../state-dir.ts';
import { STATUS_FROM_WATCHER } from '../status-calls.ts';
import { describeRefusal } from '../status-text.ts';
import { describeFleet } from '../status.ts';
import { LISTEN_MS, SILENCE_MS, TICK_MS } from '../timing.ts';
import { hasTrait } from '../traits.ts';
import { createLease, type Lease } from './lease.ts';
import { Ledger } from './ledger.ts';
import { ApiOverlay } from './overlay.ts';
import { createSwap, type Swap } from './swap.ts';
import { resolveVersion, shouldPublishOnTakeover } from './takeover.ts';

/** A refusal may pass, as when a member lacked a credentials file. Tries slow down to upstream's once a minute. */
const FIRST_RETRY_MS = 5000;
const LAST_RETRY_MS = 60_000;

/** Storing the live snapshot again for a member that cannot load it may not help, so it is not done each tick. */
const REPAIR_INTERVAL_MS = 10_000;

export type PublisherOptions = KeyOptions & Pick<FleetOptions, 'stateDir'>;

/** Files that should go live and have not yet. */
interface Wish {
  readonly snapshot: PackedSnapshot;
  readonly notBefore: number;
  readonly retryMs: number;
  readonly refusal?: Refusal;
}

const wishFor = (snapshot: PackedSnapshot): Wish => ({ snapshot, notBefore: 0, retryMs: FIRST_RETRY_MS });

/** A watcher's side of the fleet: it follows the live entry and, while it holds the lease, writes it. */
export class Publisher {
  readonly #context: ServiceContext;
  readonly #onRefusal: (refused: PackedSnapshot, live: PackedSnapshot | undefined) => void;
  readonly #keys: Keys;
  readonly #ledger: Ledger;
  readonly #lease: Lease;
  readonly #roster: Roster;
  readonly #presence: Presence;
  readonly #swap: Swap;
  readonly #overlay = new ApiOverlay();
  readonly #stopping = new AbortController();
  readonly #subscriptions: (Unsubscribe | (() => Promise<void>))[];
  #files: PackedSnapshot | undefined;
  #filesWereLive = false;
  #problem: string | undefined;
  #wish: Wish | undefined;
  /** Whether it leads and has dealt with its files since it began to, so that its entry can be vouched for. */
  #settled = false;
  #stopServingActivations: (() => Promise<void>) | undefined;
  #connectedAt = performance.now();
  #sawEmptyStore = false;
  #repairedAt = -Infinity;
  #lastError: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    context: ServiceContext,
    options: PublisherOptions,
    onRefusal: (refused: PackedSnapshot, live: PackedSnapshot | undefined) => void,
  ) {
    const { bus, instance } = context;
    this.#context = context;
    this.#onRefusal = onRefusal;
    this.#keys = keysOf(context, options, '--signing-key-file');
    this.#ledger = new Ledger(
      context,
      this.#keys,
      openStateDir(context, this.#keys, context.embedded ? undefined : options.stateDir, true),
    );
    this.#lease = createLease(bus, instance);
    this.#roster = keepRoster(bus, { onHeartbeat: (heartbeat) => this.#heard(heartbeat) });
    this.#presence = joinRollCalls(context, () => this.#condition());
    this.#swap = createSwap(context, this.#ledger, {
      bus,
      log: context.log,
      roster: this.#roster,
      signal: this.#stopping.signal,
      // Leases come from reading an entry, so in a fleet that has never had one there are none to hear of.
      completeAt: () => (this.#sawEmptyStore ? 0 : this.#connectedAt + SILENCE_MS),
      announce: (announcement, headers) => this.#announce(announcement, headers),
    });
    this.#subscriptions = [
      bus.onConnectionChange((connected) => connected && this.#reconnected()),
      bus.subscribe(messages.ANNOUNCEMENTS, () => this.#lease.held || this.#schedule()),
      bus.serve(STATUS_FROM_WATCHER, () => describeFleet(this.#ledger.entry, this.#roster.all())),
    ];
  }

  /** Why the watcher's sources, as they are now, cannot go live. */
  get problem(): string | undefined {
    const refusal = this.#wish?.refusal ?? this.#overlay.refusal;
    return this.#problem ?? (refusal && describeRefusal(refusal));
  }

  /** Says what the watcher's sources now hold. A change goes live if this watcher leads. */
  offer(snapshot: PackedSnapshot): void {
    if (snapshot.version === this.#files?.version) return;
    this.#files = snapshot;
    this.#filesWereLive = false;
    this.#wish = wishFor(snapshot);
    this.#schedule();
    this.#presence.beat();
  }

  /** Says what the cluster now holds, or that this is not known. It is for files that have an unloaded tier. */
  offerApiTier(tier: ApiTier | undefined): void {
    this.#overlay.set(tier);
    this.#schedule();
  }

  /** Says why the sources do not load, or that they do again. */
  setProblem(problem: string | undefined): void {
    if (problem === this.#problem) return;
    this.#problem = problem;
    this.#presence.beat();
  }

  /** Resolves after a first attempt to publish, to its refusal if there was one. */
  async start(): Promise<Refusal | undefined> {
    await this.#ledger.restore();
    if (this.#stopping.signal.aborted) return undefined;
    this.#timer = setInterval(() => void this.#tick(), TICK_MS);
    this.#context.bus.publish(messages.ROLL_CALLS, { reports: false });
    await this.#tick();
    await this.#queue;
    return this.#wish?.refusal;
  }

  unready(): string | undefined {
    if (!this.#files) return 'the files are not loaded yet';
    return this.#ledger.entry ? undefined : `no version is live yet${this.#lastError ? `: ${this.#lastError}` : ''}`;
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopping.abort();
    await Promise.all([...this.#subscriptions, this.#stopServingActivations].map(async (stop) => stop?.()));
    this.#roster.stop();
    await this.#queue;
    await Promise.all([this.#lease.release(), this.#ledger.close()]);
    await this.#presence.leave();
  }

  #condition(): Condition {
    const [files, { entry }] = [this.#files?.version, this.#ledger];
    const version = entry && liveFiles(entry) === files ? entry.version : files;
    return { traits: ['publishes', 'needs-modules'], version, problem: this.problem, leader: this.#lease.held };
  }

  #announce(announcement: Announcement, headers?: Headers): void {
    this.#context.bus.publish(messages.ANNOUNCEMENTS, seal(this.#keys, 'announcement', announcement), headers);
  }

  #reconnected(): void {
    this.#connectedAt = performance.now();
    this.#sawEmptyStore = this.#settled = false;
    this.#context.bus.publish(messages.ROLL_CALLS, { reports: false });
    if (this.#timer) void this.#tick();
    setTimeout(() => this.#schedule(), LISTEN_MS + 10).unref();
  }

  #heard({ remembered, challenge }: Heartbeat): void {
    if (remembered) this.#ledger.learn(remembered);
    const { entry } = this.#ledger;
    if (typeof challenge !== 'string' || !entry || !this.#settled) return;
    this.#announce({ step: 'attest', challenge: challenge.slice(0, 64), entry: entry.sealed });
  }

  async #tick(): Promise<void> {
    const { bus, log } = this.#context;
    this.#presence.beat();
    await this.#lease.tick().catch((error: unknown) => this.#report(error));
    if (this.#stopping.signal.aborted) return;
    if (this.#lease.held && !this.#stopServingActivations) {
      log.info('took the lease');
      this.#stopServingActivations = bus.serve(messages.ACTIVATE, (request) =>
        this.#enqueue(() => this.#activate(request)),
      );
    } else if (!this.#lease.held && this.#stopServingActivations) {
      log.warn('lost the lease');
      void this.#stopServingActivations();
      this.#stopServingActivations = undefined;
      this.#settled = false;
    }
    this.#schedule();
  }

  /** Whatever reads or writes the ledger runs in turn. */
  #enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => undefined);
    return result;
  }

  #schedule(): void {
    if (this.#queued || !this.#timer || this.#stopping.signal.aborted) return;
    this.#queued = true;
    this.#enqueue(() => {
      this.#queued = false;
      return this.#reconcile();
    }).catch((error: unknown) => this.#report(error));
  }

  #report(error: unknown): void {
    const message = messageOf(error);
    const isNews = message !== this.#lastError && this.#context.bus.connected && !this.#stopping.signal.aborted;
    if (isNews) this.#context.log.warn({ error: message }, 'cannot publish for now');
    this.#lastError = message;
  }

  async #reconcile(): Promise<void> {
    if (!(await this.#takeCharge())) return;
    const wish = this.#wish;
    if (wish && this.#isLive(wish.snapshot)) this.#wish = undefined;
    else if (wish && performance.now() >= wish.notBefore) await this.#publish(wish);
    await this.#publishApiTier();
    if (!this.#settled) this.#context.bus.publish(messages.ROLL_CALLS, { reports: false });
    this.#settled = true;
    this.#lastError = undefined;
  }

  /** Reads the entry. A leader also makes it its own and repairs the stores, and then resolves to true. */
  async #takeCharge(): Promise<boolean> {
    const connectedAt = this.#connectedAt;
    const isEmpty = await this.#ledger.read();
    const { entry } = this.#ledger;
    if (isEmpty && connectedAt === this.#connectedAt) this.#sawEmptyStore = !entry;
    if (this.#isLive(this.#files)) this.#filesWereLive = true;
    // A standby keeps the live snapshot too, in case it takes over from a lost store.
    const live = await this.#live();
    // Requests wait while the store is empty, so the last writer refills it without first listening.
    const takesOver = entry?.watcher.instance !== this.#context.instance;
    const hasListened = this.#context.embedded || !takesOver || performance.now() - this.#connectedAt >= LISTEN_MS;
    if (!this.#lease.held || !hasListened) return false;
    if (!entry) return true;

    if (takesOver) this.#decideOnFiles(entry);
    if (live && (!this.#ledger.inStore || this.#isMissed(entry))) {
      this.#repairedAt = performance.now();
      await this.#ledger.store(live, true);
    }
    if (takesOver || entry.committing || !this.#ledger.inStore) {
      // This also fences off the last writer, and ends any hold that it left.
      const written = await this.#ledger.write({ ...entry, committing: undefined }, this.#filesDealtWith(entry));
      this.#announce({ step: 'abort', entry: written.sealed });
    }
    return true;
  }

  async #live(): Promise<PackedSnapshot | undefined> {
    const { entry } = this.#ledger;
    return entry && this.#ledger.snapshot(entry.version, this.#files).catch(() => undefined);
  }

  #isLive(files: PackedSnapshot | undefined): boolean {
    const { entry } = this.#ledger;
    return entry !== undefined && liveFiles(entry) === files?.version;
  }

  #isMissed({ version }: KnownEntry): boolean {
    const cannotLoad = (each: Heartbeat): boolean =>
      hasTrait(each, 'compiles') && !!each.problem && each.version !== version;
    return performance.now() - this.#repairedAt > REPAIR_INTERVAL_MS && this.#roster.alive().some(cannotLoad);
  }

  #filesDealtWith({ watcher }: KnownEntry): string | undefined {
    if (!this.#wish) return this.#files?.version;
    return watcher.id === this.#context.id ? watcher.files : undefined;
  }

  #decideOnFiles(entry: KnownEntry): void {
    const files = this.#files;
    this.#wish = undefined;
    if (!files || this.#isLive(files)) return;
    if (shouldPublishOnTakeover(entry, this.#context.id, files.version, this.#filesWereLive))
      this.#wish = wishFor(files);
    else
      this.#context.log.warn(
        { version: files.version },
        'the files hold a superseded version, which stays out of force',
      );
  }

  async #publish(wish: Wish): Promise<void> {
    const { snapshot, retryMs } = wish;
    const refusal = await this.#swapFiles(snapshot, 'files', snapshot.version);
    const retry = { snapshot, notBefore: performance.now() + retryMs, retryMs: Math.min(2 * retryMs, LAST_RETRY_MS) };
    if (this.#wish === wish) this.#wish = refusal && { ...retry, refusal };
    this.#presence.beat();
    if (refusal) this.#onRefusal(snapshot, await this.#live());
    await this.#prune();
  }

  async #publishApiTier(): Promise<void> {
    const live = this.#files?.configuration.api && (await this.#live());
    if (!live) return;
    await this.#overlay.update(live, async (next) => {
      const refusal = await this.#swapAndKeep(next, 'cluster', this.#ledger.entry?.watcher.files);
      await this.#prune();
      return refusal;
    });
  }

  async #swapFiles(snapshot: PackedSnapshot, cause: Activation['cause'], files?: string): Promise<Refusal | undefined> {
    const live = snapshot.configuration.api && (await this.#live());
    return this.#swapAndKeep(this.#overlay.over(snapshot, live), cause, files);
  }

  async #swapAndKeep(
    snapshot: PackedSnapshot,
    cause: Activation['cause'],
    files?: string,
  ): Promise<Refusal | undefined> {
    const refusal = await this.#swap(snapshot, cause, files);
    await this.#ledger.snapshot(snapshot.version, snapshot);
    return refusal;
  }

  async #prune(): Promise<void> {
    await this.#ledger.prune().catch((error: unknown) => this.#report(error));
  }

  async #activate(sealed: Sealed<ActivationRequest>): Promise<ActivationReply> {
    const request = unseal(this.#keys, 'activation', sealed);
    const entry = (await this.#takeCharge()) ? this.#ledger.entry : undefined;
    if (!entry || entry.serial !== request.serial) return { retry: true };
    const [files, wish] = [this.#files, this.#wish];
    const version = resolveVersion(
      request.version,
      [...entry.history, ...(files ? [files] : [])].map((each) => each.version),
    );
    const snapshot = await this.#ledger.snapshot(version, files);
    const refusal = await this.#swapFiles(snapshot, 'activate', files?.version);
    // The operator has chosen against files that still waited, but not against any that arrived since.
    if (!refusal && this.#wish === wish) this.#wish = undefined;
    await this.#prune();
    return refusal ? { refusal } : { version: this.#ledger.entry?.version ?? version };
  }
}
