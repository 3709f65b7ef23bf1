import type { ServiceContext } from '@usher/service';
import { Follower } from './member/follower.ts';
import { ANNOUNCEMENTS, REPORTS, ROLL_CALLS, type Report } from './messages.ts';
import { joinRollCalls, keysOf } from './presence.ts';
import { describeVersion, type VersionReport } from './reports/version.ts';
import { keepRoster, type Heard } from './roster.ts';
import { unseal } from './signing.ts';
import { STATUS_FROM_AGGREGATOR } from './status-calls.ts';
import { describeFleet, type FleetStatus } from './status.ts';
import { TICK_MS } from './timing.ts';
import { keepTallies } from './trials/book.ts';
import type { CandidateReport } from './trials/status.ts';

/** An aggregator's side of the fleet: it listens, and has no vote. */
export interface Observer {
  status(): FleetStatus;
  candidate(): CandidateReport | undefined;
  /** Both name versions as an operator does. */
  version(text: string, against?: string): Promise<VersionReport>;
  /** Everyone who has neither left nor expired. */
  members(): Heard[];
  /** Asks every member for its metrics and details, which then arrive at `onReport`. */
  askForReports(onlyMetric?: string): void;
  start(): void;
  unready(): string | undefined;
  stop(): Promise<void>;
}

export interface ObserverOptions {
  verifyKeyFile?: string | undefined;
  /** How long a lost member stays listed. */
  expiryMs: number;
  onReport(report: Report): void;
}

/**
 * A frozen or cut-off server keeps its connections open. An observer hears its own heartbeats, so when it hears
 * none at all, the fault is the bus's. This shows before the members would count as lost.
 */
const MAX_UNECHOED_TICKS = 3;

export function observeFleet(
  context: ServiceContext,
  { verifyKeyFile, expiryMs, onReport }: ObserverOptions,
): Observer {
  const { bus } = context;
  const keys = keysOf(context, { verifyKeyFile });
  let unechoedTicks = 0;
  const roster = keepRoster(bus, { expiryMs, onHeartbeat: () => (unechoedTicks = 0) });
  let announced: string | undefined;
  let timer: NodeJS.Timeout | undefined;

  function follow(): void {
    tallies.follow();
    if (announced !== follower.entry?.version) presence.beat();
  }
  const follower = new Follower(context, keys, follow);
  const tallies = keepTallies(bus, () => follower.entry?.candidate);
  const presence = joinRollCalls(context, () => ({
    ...follower.condition,
    traits: ['observes'],
    version: (announced = follower.entry?.version),
  }));
  const status = (withChanges = false): FleetStatus =>
    describeFleet(follower.entry, roster.all(), { tallies, withChanges, outage: outage() });

  function outage(): string | undefined {
    if (!bus.connected) return `NATS is unreachable from ${context.id}`;
    return unechoedTicks >= MAX_UNECHOED_TICKS ? `NATS delivers nothing to ${context.id}` : undefined;
  }

  function greet(): void {
    bus.publish(ROLL_CALLS, { reports: false });
    void follower.renew(presence.beat);
  }

  const stopServing = bus.serve(STATUS_FROM_AGGREGATOR, (asked) => status(asked?.withChanges));
  const subscriptions = [
    roster.stop,
    tallies.stop,
    bus.subscribe(REPORTS, onReport),
    bus.subscribe(ANNOUNCEMENTS, (sealed) => {
      follower.hear(unseal(keys, 'announcement', sealed));
      follow();
    }),
    bus.onConnectionChange((connected) => {
      if (!connected) return;
      follower.reconnected();
      greet();
    }),
  ];

  return {
    status: () => status(),
    candidate: () => status(true).candidate as CandidateReport | undefined,
    version: (text, against) => describeVersion(bus, follower.entry, text, against),
    members: roster.all,
    askForReports: (only) => bus.publish(ROLL_CALLS, { reports: true, only }),
    start() {
      timer = setInterval(() => {
        unechoedTicks++;
        follower.tick();
        void follower.renew(presence.beat);
      }, TICK_MS);
      greet();
    },
    unready: () =>
      follower.entry ? undefined : `no version is live yet${follower.stale ? `: ${follower.stale}` : ''}`,
    async stop() {
      clearInterval(timer);
      subscriptions.forEach((unsubscribe) => unsubscribe());
      await stopServing();
      await presence.leave();
    },
  };
}
