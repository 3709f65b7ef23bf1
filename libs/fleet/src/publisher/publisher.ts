import { messageOf } from '@usher/basics';
import type { Headers, Unsubscribe } from '@usher/bus';
import type { ApiTier } from '@usher/manifests';
import type { ServiceContext } from '@usher/service';
import { liveFiles, type Refusal } from '../entry.ts';
import type { FleetOptions } from '../flags.ts';
import { ACTIVATE, ANNOUNCEMENTS, PROMOTE, ROLL_CALLS } from '../messages.ts';
import type { ActivationReply, ActivationRequest, Announcement, Condition, Heartbeat } from '../messages.ts';
import { joinRollCalls, keysOf, type Presence } from '../presence.ts';
import { keepRoster, type Roster } from '../roster.ts';
import { seal, unseal, type KeyOptions, type Keys } from '../signing.ts';
import type { PackedSnapshot, Snapshot } from '../snapshot.ts';
import { openStateDir } from '../state-dir.ts';
import type { SavedState } from '../state-files.ts';
import { STATUS_FROM_WATCHER } from '../status-calls.ts';
import { describeRefusal } from '../status-text.ts';
import { describeFleet } from '../status.ts';
import { LISTEN_MS, TICK_MS } from '../timing.ts';
import { keepTallies, type TallyBook } from '../trials/book.ts';
import { createActivator, type Activator } from './activator.ts';
import { Leadership } from './leadership.ts';
import { Ledger } from './ledger.ts';
import { ApiOverlay, type ParameterLookup } from './overlay.ts';
import { OwnFiles, type Objection } from './own-files.ts';
import { createPromoter } from './promoter.ts';
import { Reconciler, type Versions } from './reconciler.ts';
import { createRollout, type Rollout, type RolloutOptions } from './rollout.ts';
import { createSwap } from './swap.ts';
import { setAsideIn } from './takeover.ts';
import { createTurns } from './turns.ts';

export type PublisherOptions = KeyOptions & RolloutOptions & Pick<FleetOptions, 'stateDir'>;

/** A watcher's side of the fleet. It connects the parts in this folder with the bus and the clock. */
export class Publisher {
  readonly #context: ServiceContext;
  readonly #keys: Keys;
  readonly #ledger: Ledger;
  readonly #roster: Roster;
  readonly #leadership: Leadership;
  readonly #presence: Presence;
  readonly #activator: Activator;
  readonly #reconciler: Reconciler;
  readonly #rollout: Rollout;
  readonly #promoteIfDue: () => Promise<void>;
  readonly #tallies: TallyBook;
  readonly #proposes: boolean;
  readonly #files: OwnFiles;
  readonly #overlay = new ApiOverlay();
  readonly #turns = createTurns(() => this.#reconcile());
  readonly #stopping = new AbortController();
  readonly #subscriptions: (Unsubscribe | (() => Promise<void>))[];
  readonly #onVersions: ((versions: Versions) => void)[] = [];
  readonly #beforeCommit: ((snapshot: Snapshot) => Promise<void>)[] = [];
  #versions: Versions = {};
  #saved: SavedState | undefined;
  #problem: string | undefined;
  #lastError: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    context: ServiceContext,
    options: PublisherOptions,
    onRefusal: (refused: PackedSnapshot, live: PackedSnapshot | undefined) => void,
  ) {
    const { bus, log } = context;
    this.#proposes = options.rollout === 'shadow';
    const [files, overlay] = [(this.#files = new OwnFiles(this.#proposes)), this.#overlay];
    const announce = (announcement: Announcement, headers?: Headers): void => this.#announce(announcement, headers);
    this.#context = context;
    this.#keys = keysOf(context, options, '--signing-key-file');
    const ledger = (this.#ledger = new Ledger(
      context,
      this.#keys,
      openStateDir(context, this.#keys, options.stateDir, true),
    ));
    const roster = (this.#roster = keepRoster(bus, { onHeartbeat: (heartbeat) => this.#heard(heartbeat) }));
    const leadership = (this.#leadership = new Leadership(context, roster, () => this.#serveOperators()));
    const tallies = (this.#tallies = keepTallies(bus, () => ledger.entry?.candidate));
    const rollout = (this.#rollout = createRollout(context, options, { ledger, files, overlay, tallies, announce }));
    const beforeCommit = async (snapshot: Snapshot): Promise<void> =>
      void (await Promise.all(this.#beforeCommit.map((step) => step(snapshot))));
    this.#presence = joinRollCalls(context, () => this.#condition());
    const completeAt = (): number => leadership.rosterCompleteAt;
    this.#activator = createActivator({
      ledger,
      files,
      overlay,
      rollout,
      swap: createSwap(
        context,
        { ledger, files, beforeCommit },
        { bus, log, roster, signal: this.#stopping.signal, completeAt, announce },
      ),
      onFilesTried: async (snapshot, refusal) => {
        this.#presence.beat();
        if (refusal) onRefusal(snapshot, await ledger.live(snapshot));
      },
      onError: (error) => this.#report(error),
    });
    this.#promoteIfDue = createPromoter({ ledger, files, roster, tallies, activator: this.#activator });
    const onVersions = (versions: Versions): void => this.#noteVersions(versions);
    this.#reconciler = new Reconciler(context, { ledger, roster, leadership, files, overlay, announce, onVersions });
    this.#subscriptions = [
      bus.onConnectionChange((connected) => connected && this.#reconnected()),
      bus.subscribe(ANNOUNCEMENTS, () => leadership.hasLease || this.#schedule()),
      bus.serve(STATUS_FROM_WATCHER, (asked) => describeFleet(ledger.entry, roster.all(), { tallies, ...asked })),
      tallies.stop,
    ];
  }

  /** Why the watcher's sources, as they are now, cannot go live. */
  get problem(): string | undefined {
    const refusal = this.#files.refusal ?? this.#overlay.refusal;
    return this.#problem ?? this.#files.withheld ?? (refusal && describeRefusal(refusal));
  }

  get leads(): boolean {
    return this.#leadership.hasLease;
  }

  /** Tells of each change of the live version or the candidate, on a standby too. */
  onVersions(listener: (versions: Versions) => void): void {
    this.#onVersions.push(listener);
  }

  /** The leader awaits `step` in each swap, once every member has prepared. It must be quick, and never reject. */
  beforeCommit(step: (snapshot: Snapshot) => Promise<void>): void {
    this.#beforeCommit.push(step);
  }

  /** Says which revision the offered files are. It can change while they do not, as when an edit is committed. */
  setRevision(revision: string | undefined): void {
    this.#files.revision = revision;
  }

  /** Says what the watcher's sources now hold. After `start`, a change is an edit, and goes live. */
  offer(snapshot: PackedSnapshot, objection?: Objection): void {
    this.#files.set(snapshot, this.#timer !== undefined, objection);
    this.#schedule();
    this.#presence.beat();
  }

  /** Says what the cluster now holds, or that this is not known. It is for files that have an unloaded tier. */
  offerApiTier(tier: ApiTier | undefined): void {
    this.#overlay.set(tier);
    this.#schedule();
  }

  /** Says where a repository's parameters come from. Call it again whenever they may have changed. */
  offerParameters(lookUp: ParameterLookup): void {
    this.#overlay.setParameters(lookUp);
    this.#schedule();
  }

  /** Says why the sources do not load, or that they do again. */
  setProblem(problem: string | undefined): void {
    if (problem === this.#problem) return;
    this.#problem = problem;
    this.#presence.beat();
  }

  /** Reads the state directory, before `start`. Resolves to whether it has a version to start from. */
  async restore(): Promise<boolean> {
    this.#saved = await this.#ledger.loadSaved();
    return this.#saved !== undefined;
  }

  /** Resolves after a first attempt to publish, to its refusal if that has left nothing live. */
  async start(): Promise<Refusal | undefined> {
    const saved = this.#saved;
    this.#saved = undefined;
    if (this.#stopping.signal.aborted) return undefined;
    if (saved && this.#resumesFrom(saved)) this.#ledger.adopt(saved);
    else this.#overlay.saved = saved?.snapshot;
    this.#timer = setInterval(() => void this.#tick(), TICK_MS);
    this.#context.bus.publish(ROLL_CALLS, { reports: false });
    await this.#tick();
    await this.#turns.idle();
    if (saved && !this.#ledger.entry) {
      this.#ledger.adopt(saved);
      await this.#turns.take(() => this.#reconcile());
    }
    return this.#ledger.entry ? undefined : this.#files.refusal;
  }

  unready(): string | undefined {
    if (!this.#timer) return 'the files are not loaded yet';
    return this.#ledger.entry ? undefined : `no version is live yet${this.#lastError ? `: ${this.#lastError}` : ''}`;
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopping.abort();
    await Promise.all([this.#leadership.stop(), ...this.#subscriptions.map(async (stop) => stop())]);
    this.#roster.stop();
    await this.#turns.idle();
    await Promise.all([this.#leadership.release(), this.#ledger.close()]);
    await this.#presence.leave();
  }

  /** One process that can publish its files must not answer from the saved version first, however briefly. */
  #resumesFrom({ entry, snapshot }: SavedState): boolean {
    const files = this.#files.snapshot;
    if (!this.#context.embedded || !files || this.#proposes) return true;
    return this.#files.objectTo(snapshot) !== undefined || setAsideIn(entry).includes(files.version);
  }

  #condition(): Condition {
    const { entry } = this.#ledger;
    const files = this.#files.snapshot?.version;
    // Files that are the candidate are where they should be, and so no drift.
    const isInStep = entry && (this.#files.areCurrent(entry) || liveFiles(entry) === files);
    return {
      traits: ['publishes', 'needs-modules', ...(this.#proposes ? (['proposes'] as const) : [])],
      version: isInStep ? entry.version : files,
      problem: this.problem,
      leader: this.#leadership.hasLease,
    };
  }

  #announce(announcement: Announcement, headers?: Headers): void {
    this.#context.bus.publish(ANNOUNCEMENTS, seal(this.#keys, 'announcement', announcement), headers);
  }

  #reconnected(): void {
    this.#leadership.reconnected();
    this.#context.bus.publish(ROLL_CALLS, { reports: false });
    if (this.#timer) void this.#tick();
    setTimeout(() => this.#schedule(), LISTEN_MS + 10).unref();
  }

  #heard(heartbeat: Heartbeat): void {
    const { remembered, challenge } = heartbeat;
    this.#leadership.hear(heartbeat);
    if (remembered) this.#ledger.learn(remembered);
    const { entry } = this.#ledger;
    if (typeof challenge !== 'string' || !entry || this.#leadership.state !== 'leading') return;
    this.#announce({ step: 'attest', challenge: challenge.slice(0, 64), entry: entry.sealed });
  }

  async #tick(): Promise<void> {
    this.#presence.beat();
    const seize = !this.#leadership.hasLease && this.#files.needLease();
    await this.#leadership.claim(seize).catch((error: unknown) => this.#report(error));
    this.#schedule();
  }

  #schedule(): void {
    if (this.#timer && !this.#stopping.signal.aborted) this.#turns.scheduleRoutine();
  }

  #report(error: unknown): void {
    const message = messageOf(error);
    const isNews = message !== this.#lastError && this.#context.bus.connected && !this.#stopping.signal.aborted;
    if (isNews) this.#context.log.warn({ error: message }, 'cannot publish for now');
    this.#lastError = message;
  }

  async #reconcile(): Promise<void> {
    try {
      if (!(await this.#reconciler.takeCharge())) return;
      await this.#activator.files();
      await this.#activator.cluster();
    } catch (error) {
      return this.#report(error);
    }
    // What goes wrong with a candidate must not keep a watcher from leading.
    await this.#followCandidate().then(
      () => (this.#lastError = undefined),
      (error: unknown) => this.#report(error),
    );
    if (this.#leadership.state !== 'taking-over') return;
    this.#leadership.state = 'leading';
    // Members that wait for their challenge to be answered send it again.
    this.#context.bus.publish(ROLL_CALLS, { reports: false });
  }

  async #followCandidate(): Promise<void> {
    const ledger = this.#ledger;
    await this.#rollout.refresh();
    await this.#promoteIfDue();
    const files = this.#files.snapshot;
    this.#noteVersions({ live: await ledger.live(files), candidate: await ledger.candidate(files) });
  }

  #noteVersions(versions: Versions): void {
    this.#tallies.follow();
    const [{ live, candidate }, known] = [versions, this.#versions];
    if (!live || (live.version === known.live?.version && candidate?.version === known.candidate?.version)) return;
    this.#versions = versions;
    for (const listener of this.#onVersions) listener(versions);
  }

  #serveOperators(): () => Promise<void> {
    const { bus } = this.#context;
    const stops = [
      bus.serve(ACTIVATE, (sealed) => this.#obey(unseal(this.#keys, 'activation', sealed), this.#activator.activate)),
      bus.serve(PROMOTE, (sealed) => this.#obey(unseal(this.#keys, 'promotion', sealed), this.#activator.promote)),
    ];
    return async () => void (await Promise.all(stops.map((stop) => stop())));
  }

  #obey({ version, serial }: ActivationRequest, act: Activator['activate']): Promise<ActivationReply> {
    return this.#turns.take(async () => {
      const isInCharge = await this.#reconciler.takeCharge();
      if (!isInCharge || this.#ledger.entry?.serial !== serial) return { retry: true };
      const reply = await act(version);
      this.#presence.beat();
      this.#schedule();
      return reply;
    });
  }
}
