import { messageOf } from '@usher/basics';
import type { Call, Handler, Headers, Unsubscribe } from '@usher/bus';
import type { ServiceContext } from '@usher/service';
import { createQueues, type Queues, type Versioned } from '../calls/routing.ts';
import { openEntry, vouchesFor } from '../entry.ts';
import type { FleetOptions } from '../flags.ts';
import { ANNOUNCEMENTS, type Announcement } from '../messages.ts';
import { joinRollCalls, keysOf, type Presence } from '../presence.ts';
import { keepRoster, type Roster } from '../roster.ts';
import { unseal, type Keys, type Sealed } from '../signing.ts';
import { shortVersion } from '../snapshot.ts';
import { openStateDir, type StateDir } from '../state-dir.ts';
import { TICK_MS } from '../timing.ts';
import { hasTrait, type Trait } from '../traits.ts';
import { ActiveVersion } from './active.ts';
import { LoadedCandidate } from './candidate.ts';
import { Follower } from './follower.ts';
import { Gate } from './gate.ts';
import { createMemberMetrics, type MemberMetrics } from './metrics.ts';
import { createVersions, type CandidateVersion, type Compiler, type LoadedVersion, type Version, type Versions } from './versions.ts';
import { createVoter, type Voter } from './voter.ts';

/** `start`, `unready` and `stop` are meant to be called from those of the service. */
export interface Member<Compiled> {
  /**
   * The version that answers a request. Call it once for each, after the request has arrived.
   * It is a promise during a hold or a catch-up. Undefined means 503, and `unready` says why.
   */
  current(): Version<Compiled> | Promise<Version<Compiled> | undefined> | undefined;
  /** With `tries-candidates`: the candidate, once it has loaded. Nothing that it says may reach an answer. */
  candidate(): CandidateVersion<Compiled> | undefined;
  /** With `serves-calls`, before `start`: takes this call for the versions that the member has, until `stop`. */
  serve<Request extends Versioned, Reply>(call: Call<Request, Reply>, handler: Handler<Request, Reply>): void;
  /** Works with the version that a call names. Rejects if that cannot be had. */
  use<Result>(version: string, work: (compiled: Compiled) => Result | Promise<Result>): Promise<Result>;
  start(): Promise<void>;
  unready(): string | undefined;
  stop(): Promise<void>;
}

/** Call it in the service's `create`: a swap that begins before `start` must already find the member. */
export function joinFleet<Compiled>(
  context: ServiceContext,
  options: FleetOptions,
  traits: readonly Trait[],
  compiler: Compiler<Compiled>,
): Member<Compiled> {
  const member = new FleetMember(context, options, ['compiles', ...traits], compiler);
  return {
    current: () => member.gate.pass(),
    candidate: () => member.candidate?.loaded,
    serve: member.queues.add,
    use: (version, work) => member.use(version, work),
    start: () => member.start(),
    unready: () => member.gate.unready(),
    stop: () => member.stop(),
  };
}

/** Connects a member's parts with the bus and the clock. */
class FleetMember<Compiled> {
  readonly gate: Gate<Compiled>;
  readonly queues: Queues;
  readonly candidate: LoadedCandidate<Compiled> | undefined;

  readonly #context: ServiceContext;
  readonly #holdsRequests: boolean;
  readonly #compiler: Compiler<Compiled>;
  readonly #stateDir: StateDir | undefined;
  readonly #keys: Keys;
  readonly #follower: Follower;
  readonly #versions: Versions<Compiled>;
  readonly #active: ActiveVersion<Compiled>;
  readonly #voter: Voter;
  readonly #metrics: MemberMetrics;
  readonly #presence: Presence;
  /** Tells a member that serves calls which versions its callers still use. */
  readonly #roster: Roster | undefined;
  readonly #subscriptions: Unsubscribe[];
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(context: ServiceContext, options: FleetOptions, traits: readonly Trait[], compiler: Compiler<Compiled>) {
    const { bus } = context;
    const withModules = traits.includes('needs-modules');
    this.#context = context;
    this.#holdsRequests = traits.includes('holds-requests');
    this.#compiler = compiler;
    this.#keys = keysOf(context, { verifyKeyFile: options.verifyKeyFile });
    // The services of one process are given one directory, and it is the watcher's.
    this.#stateDir = openStateDir(context, this.#keys, context.embedded ? undefined : options.stateDir, withModules);
    this.#follower = new Follower(context, this.#keys, () => this.#update(), this.#holdsRequests);
    this.#metrics = createMemberMetrics(context, this.#follower, this.#holdsRequests);
    this.#versions = createVersions(context, compiler, withModules);
    this.#active = new ActiveVersion(this.#follower, this.#versions, {
      activated: (loaded) => this.#activated(loaded),
      refused: (version, error) => this.#refuse(version, error),
      changed: () => this.#update(),
    });
    this.candidate = traits.includes('tries-candidates')
      ? new LoadedCandidate(
          { follower: this.#follower, versions: this.#versions, health: context.health },
          () => this.#update(),
          () => compiler.candidateChanged?.(this.candidate?.loaded),
        )
      : undefined;
    this.gate = new Gate(this.#follower, this.#active, options.maxStaleness || Infinity, this.#metrics.held);
    this.queues = createQueues(bus);
    this.#roster = traits.includes('serves-calls') ? keepRoster(bus, { expiryMs: 0 }) : undefined;
    this.#presence = joinRollCalls(
      context,
      () => ({
        ...this.#follower.condition,
        traits,
        version: this.#active.loaded?.version,
        using: this.#versions.pinned(),
        problem: this.#active.failure,
      }),
      () => compiler.details?.(),
    );
    this.#voter = createVoter(bus, this.#presence.identity, (version) => this.#load(version));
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
    const saved = await this.#stateDir?.load();
    if (saved) {
      const loading = this.#load(saved.entry.version, saved.snapshot);
      this.#follower.restore(saved.entry, saved.ageMs);
      await loading;
    }
    if (this.#stopped) return;
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
    this.#tick();
  }

  async stop(): Promise<void> {
    // Calls in progress end first, while their versions are still there.
    await this.queues.close();
    this.#stopped = true;
    clearInterval(this.#timer);
    this.#subscriptions.forEach((unsubscribe) => unsubscribe());
    this.#roster?.stop();
    this.#active.close();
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
    if (!vouchesFor(this.#follower.entry, version)) await this.#follower.renew(this.#presence.beat);
    if (!vouchesFor(this.#follower.entry, version))
      throw new Error(`version ${shortVersion(String(version))} is not one of the recent live versions`);
    return Object.assign(await this.#versions.load(version), { trusted: true });
  }

  /** Resolves to the reason for refusing the version, if there is one. */
  async #load(...args: Parameters<Versions<Compiled>['load']>): Promise<string | undefined> {
    const refusal = await this.#versions.load(...args).then(
      () => undefined,
      (error: unknown) => this.#refuse(args[0], error),
    );
    this.#update();
    return refusal;
  }

  #tick(): void {
    this.#active.retry();
    this.#follower.tick();
    this.gate.tick();
    this.#renew();
    this.#sweep();
  }

  #renew(): void {
    const startedAt = performance.now();
    void this.#follower.renew(this.#presence.beat).then(() => {
      const [{ entry, contact }, { loaded }] = [this.#follower, this.#active];
      if (contact.confirmedAt < startedAt || !entry || entry.version !== loaded?.version) return;
      this.#stateDir?.save(entry, loaded.snapshot);
    });
  }

  #hear(sealed: Sealed<Announcement>, headers: Headers): void {
    try {
      const announcement = unseal(this.#keys, 'announcement', sealed);
      this.#follower.hear(announcement);
      const { entry, stale } = this.#follower;
      if (announcement.step === 'prepare') {
        if (announcement.sequence >= (entry?.sequence ?? 0) || stale) this.#voter.prepare(announcement, headers);
        return;
      }
      if (announcement.step === 'hold' && this.#holdsRequests) {
        this.gate.hold(openEntry(this.#keys, announcement.entry).serial);
        this.#voter.confirmHold(announcement.swap);
      }
      this.#update();
      if (announcement.step === 'commit' || announcement.step === 'abort') this.#voter.swapEnded();
      // A member that is yet to be shown its first entry, or can stop being stale, should not wait for a tick.
      if (announcement.step === 'commit' && !entry) this.#presence.beat();
      else if (stale && entry) this.#follower.confirm();
    } catch (error) {
      this.#metrics.refused('announcement');
      this.#context.log.warn({ error: messageOf(error) }, 'refused an announcement');
    }
  }

  #refuse(version: string, error: unknown): string {
    this.#metrics.refused('snapshot');
    this.#context.log.error({ version, error: messageOf(error) }, 'refused a snapshot');
    return messageOf(error);
  }

  /** Call it whenever the entry, the contact or the loaded versions may have changed. */
  #update(): void {
    this.#active.follow();
    this.gate.update();
    // The live version comes first: requests may be waiting for it.
    if (!this.#stopped && this.#active.state === 'live') this.candidate?.follow();
    if (!this.#roster) return;
    const { contact, condition } = this.#follower;
    // A prepared version is offered before its commit, or its first callers would find nobody.
    const offered = this.#versions
      .all()
      .flatMap(({ version, trusted }) => (trusted || !condition.challenge ? version : []));
    const isWithFleet =
      (contact.lastReadConfirmed > 0 && !contact.stale) ||
      this.#calledVersions().some((each) => offered.includes(each));
    this.queues.update(offered, isWithFleet && this.#active.loaded !== undefined && this.#active.state !== 'failed');
  }

  #activated({ version, compiled, snapshot }: LoadedVersion<Compiled>): void {
    this.#metrics.activated(snapshot);
    this.#context.log.info({ version }, 'configuration in force');
    try {
      this.#compiler.activated?.(compiled, snapshot);
    } catch (error) {
      this.#context.log.error({ error: messageOf(error) }, 'failed after putting a configuration in force');
    }
    this.#renew();
    // Requests that have been handed the old version pin it before this runs.
    setImmediate(() => this.#sweep());
  }

  #calledVersions(): string[] {
    const callers = this.#roster
      ?.alive()
      .filter((each) => hasTrait(each, 'compiles') && !hasTrait(each, 'serves-calls'));
    return callers?.flatMap(({ version, using = [] }) => (version ? [version, ...using] : using)) ?? [];
  }

  #sweep(): void {
    if (this.#stopped) return;
    const { entry } = this.#follower;
    const own = [this.#active.loaded?.version, entry?.version, entry?.committing, this.#voter.preparing];
    if (this.candidate) own.push(entry?.candidate?.version, this.candidate.loaded?.version);
    void this.#versions.sweep(new Set([...own, ...this.#calledVersions()]));
    this.#update();
  }
}
