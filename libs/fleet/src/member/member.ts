import { messageOf } from '@usher/basics';
import type { Headers, Unsubscribe } from '@usher/bus';
import { traced, type ServiceContext } from '@usher/service';
import { openEntry } from '../entry.ts';
import type { FleetOptions } from '../flags.ts';
import { ANNOUNCEMENTS, VOTES, type Announcement, type Condition, type Vote } from '../messages.ts';
import { joinRollCalls, keysOf, type Presence } from '../presence.ts';
import { keepRoster, type Roster } from '../roster.ts';
import { unseal, type Keys, type Sealed } from '../signing.ts';
import { shortVersion } from '../snapshot.ts';
import { openStateDir, type StateDir } from '../state-dir.ts';
import { PREPARE_MS, TICK_MS } from '../timing.ts';
import { Follower } from './follower.ts';
import { Gate } from './gate.ts';
import { createMemberMetrics, type MemberMetrics } from './metrics.ts';
import { createVersions, type Compiler, type LoadedVersion, type Version, type Versions } from './versions.ts';

/** `start`, `unready` and `stop` are meant to be called from those of the service. */
export interface Member<Compiled> {
  /**
   * For an evaluator: the version that answers a request. Call it once for each, after the request has arrived.
   * It is a promise during a hold or a catch-up. Undefined means 503, and `unready` says why.
   */
  current(): Version<Compiled> | Promise<Version<Compiled> | undefined> | undefined;
  /** For a dispatcher or a sandbox: works with the version that a call names. Rejects if that cannot be had. */
  use<Result>(version: string, work: (compiled: Compiled) => Result | Promise<Result>): Promise<Result>;
  start(): Promise<void>;
  unready(): string | undefined;
  stop(): Promise<void>;
}

/** Call it in the service's `create`: a swap that begins before `start` must already find the member. */
export function joinFleet<Compiled>(
  context: ServiceContext,
  options: FleetOptions,
  compiler: Compiler<Compiled>,
): Member<Compiled> {
  const member = new FleetMember(context, options, compiler);
  return {
    current: () => member.gate.pass(),
    use: (version, work) => member.use(version, work),
    start: () => member.start(),
    unready: () => member.gate.unready(),
    stop: () => member.stop(),
  };
}

interface Preparation {
  readonly swap: string;
  readonly version: string;
  readonly since: number;
  readonly refusal: Promise<string | undefined>;
}

class FleetMember<Compiled> {
  readonly gate: Gate<Compiled>;

  readonly #context: ServiceContext;
  readonly #compiler: Compiler<Compiled>;
  readonly #stateDir: StateDir | undefined;
  readonly #keys: Keys;
  readonly #follower: Follower;
  readonly #versions: Versions<Compiled>;
  readonly #metrics: MemberMetrics;
  readonly #presence: Presence;
  /** Tells a dispatcher or a sandbox which versions the evaluators still use. */
  readonly #roster: Roster | undefined;
  readonly #subscriptions: Unsubscribe[];
  #active: LoadedVersion<Compiled> | undefined;
  #preparation: Preparation | undefined;
  /** The live version whose load has begun. A failed one is tried again at the next tick. */
  #attempted: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(context: ServiceContext, options: FleetOptions, compiler: Compiler<Compiled>) {
    const { bus, role } = context;
    this.#context = context;
    this.#compiler = compiler;
    this.#keys = keysOf(context, { verifyKeyFile: options.verifyKeyFile });
    this.#stateDir = openStateDir(context, this.#keys, options.stateDir);
    this.#follower = new Follower(context, this.#keys, () => this.#follow());
    this.#metrics = createMemberMetrics(context, this.#follower);
    this.gate = new Gate(this.#follower, options.maxStaleness || Infinity, this.#metrics.held);
    this.#versions = createVersions(context, compiler);
    this.#roster = role === 'evaluator' ? undefined : keepRoster(bus, { expiryMs: 0 });
    this.#presence = joinRollCalls(
      context,
      () => this.#condition(),
      () => compiler.details?.(),
    );
    this.#subscriptions = [
      bus.subscribe(ANNOUNCEMENTS, (sealed, headers) => this.#hear(sealed, headers)),
      bus.onConnectionChange((connected) => {
        if (!connected) return;
        this.#follower.reconnected();
        if (this.#timer) this.#renew();
      }),
    ];
  }

  async start(): Promise<void> {
    await this.#restore();
    if (this.#stopped) return;
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
    this.#tick();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearInterval(this.#timer);
    this.#subscriptions.forEach((unsubscribe) => unsubscribe());
    this.#roster?.stop();
    this.gate.close();
    await this.#presence.leave();
    await Promise.all([this.#stateDir?.idle(), this.#versions.close()]);
  }

  async use<Result>(version: string, work: (compiled: Compiled) => Result | Promise<Result>): Promise<Result> {
    let loaded = this.#versions.get(version);
    if (!loaded?.trusted) loaded = await this.#loadNamed(version);
    const release = loaded.pin();
    try {
      return await work(loaded.compiled);
    } finally {
      release();
    }
  }

  /** A caller could name any snapshot that it has put in the store, so an entry must vouch for the version. */
  async #loadNamed(version: string): Promise<LoadedVersion<Compiled>> {
    const isVouchedFor = (): boolean => {
      const { entry } = this.#follower;
      return (
        entry !== undefined && (entry.committing === version || entry.history.some((each) => each.version === version))
      );
    };
    if (!isVouchedFor()) await this.#follower.renew(this.#presence.beat);
    if (!isVouchedFor())
      throw new Error(`version ${shortVersion(String(version))} is not one of the recent live versions`);
    return Object.assign(await this.#versions.load(version), { trusted: true });
  }

  async #restore(): Promise<void> {
    const saved = await this.#stateDir?.load();
    if (!saved) return;
    const { entry, snapshot, ageMs } = saved;
    const loading = this.#versions.load(entry.version, snapshot);
    this.#follower.restore(entry, ageMs);
    await loading.catch((error: unknown) => this.#refuse(entry.version, error));
    this.#follow();
  }

  #condition(): Condition {
    const problem = this.#active?.version === this.#follower.entry?.version ? undefined : this.gate.failure;
    return { ...this.#follower.condition, version: this.#active?.version, using: this.#versions.pinned(), problem };
  }

  #tick(): void {
    if (this.gate.failure) this.#attempted = undefined;
    if (this.#preparation && performance.now() - this.#preparation.since > 2 * PREPARE_MS)
      this.#preparation = undefined;
    this.#follower.tick();
    this.gate.tick();
    this.#renew();
    this.#sweep();
  }

  #renew(): void {
    const startedAt = performance.now();
    void this.#follower.renew(this.#presence.beat).then(() => {
      const { entry, confirmedAt } = this.#follower;
      if (confirmedAt < startedAt || this.#stopped) return;
      if (entry && entry.version === this.#active?.version) this.#stateDir?.save(entry, this.#active.snapshot);
    });
  }

  #hear(sealed: Sealed<Announcement>, headers: Headers): void {
    try {
      const announcement = unseal(this.#keys, 'announcement', sealed);
      this.#follower.hear(announcement);
      if (announcement.step === 'prepare') return this.#prepare(announcement, headers);
      if (announcement.step === 'hold' && this.#context.role === 'evaluator') {
        this.gate.hold(openEntry(this.#keys, announcement.entry).serial);
        this.#vote({ swap: announcement.swap, step: 'hold' });
      }
      this.#follow();
      if (announcement.step === 'commit' || announcement.step === 'abort') this.#preparation = undefined;
      // A member that has just met its first entry, or is yet to be shown one, should not wait for a tick.
      if (announcement.step === 'commit' && !this.#follower.entry) this.#presence.beat();
    } catch (error) {
      this.#metrics.refused('announcement');
      this.#context.log.warn({ error: messageOf(error) }, 'refused an announcement');
    }
  }

  #prepare({ swap, version, sequence }: Announcement & { step: 'prepare' }, parent: Headers): void {
    if (sequence < (this.#follower.entry?.sequence ?? 0) && !this.#follower.stale) return;
    if (this.#preparation?.swap !== swap) {
      const attributes = { 'usher.config.version': version };
      const refusal = traced('prepare', { parent, attributes }, () => this.#versions.load(version)).then(
        () => undefined,
        (error: unknown) => this.#refuse(version, error),
      );
      this.#preparation = { swap, version, since: performance.now(), refusal };
    }
    void this.#preparation.refusal.then((refusal) => this.#vote({ swap, step: 'prepare', refusal }));
  }

  #vote(vote: Pick<Vote, 'swap' | 'step' | 'refusal'>): void {
    this.#context.bus.publish(VOTES, { ...this.#presence.identity, ...vote });
  }

  #refuse(version: string, error: unknown): string {
    this.#metrics.refused('snapshot');
    this.#context.log.error({ version, error: messageOf(error) }, 'refused a snapshot');
    return messageOf(error);
  }

  /** Brings the active version in line with the entry: at once if it is prepared, else after a load. */
  #follow(): void {
    const version = this.#follower.entry?.version;
    if (this.#stopped) return;
    if (version !== undefined && version !== this.#active?.version) {
      const loaded = this.#versions.get(version);
      if (loaded) this.#activate(loaded);
      else if (version !== this.#attempted) void this.#catchUp(version);
    }
    this.gate.update();
  }

  async #catchUp(version: string): Promise<void> {
    this.#attempted = version;
    try {
      await this.#versions.load(version);
    } catch (error) {
      if (version !== this.#follower.entry?.version) return;
      const failure = `cannot load version ${shortVersion(version)}: ${messageOf(error)}`;
      if (failure !== this.gate.failure) this.#refuse(version, error);
      this.gate.failure = failure;
    }
    this.#follow();
  }

  #activate(loaded: LoadedVersion<Compiled>): void {
    loaded.trusted = true;
    this.#active = this.gate.active = loaded;
    this.#attempted = this.gate.failure = undefined;
    this.#metrics.activated(loaded.snapshot);
    this.#context.log.info({ version: loaded.version }, 'configuration in force');
    try {
      this.#compiler.activated?.(loaded.compiled, loaded.snapshot);
    } catch (error) {
      this.#context.log.error({ error: messageOf(error) }, 'failed after putting a configuration in force');
    }
    this.#renew();
    // Requests that have been handed the old version pin it before this runs.
    setImmediate(() => this.#sweep());
  }

  #sweep(): void {
    const { entry } = this.#follower;
    const evaluators = this.#roster?.alive().filter(({ role }) => role === 'evaluator') ?? [];
    const used = evaluators.flatMap(({ version, using = [] }) => [version, ...using]);
    const own = [this.#active?.version, entry?.version, entry?.committing, this.#preparation?.version];
    if (!this.#stopped) void this.#versions.sweep(new Set([...own, ...used]));
  }
}
