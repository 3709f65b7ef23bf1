import { randomUUID } from 'node:crypto';
import { BusUnavailable, type Bus, type BusLog, type Headers } from '@usher/bus';
import type { KnownEntry } from '../entry.ts';
import { ANNOUNCEMENTS, keyOf, VOTES, type Announcement, type Heartbeat, type Vote } from '../messages.ts';
import type { Roster } from '../roster.ts';
import { PREPARE_MS, REPEAT_MS, SILENCE_MS } from '../timing.ts';
import { hasTrait, type Trait } from '../traits.ts';
import { createWakeup } from '../wakeup.ts';

/** A reason is kept in the entry, which every member reads each second. */
const MAX_REASON_LENGTH = 2000;

export interface Electorate {
  readonly bus: Bus;
  readonly log: BusLog;
  readonly roster: Roster;
  /** Aborted when the watcher stops. A hold that has begun is still seen through. */
  readonly signal: AbortSignal;
  /** From when the roster is sure to name everyone with a lease, by `performance.now()`. */
  completeAt(): number;
  announce(announcement: Announcement, headers?: Headers): void;
}

/** The votes on one swap. Each step resolves to a refusal, or to nothing when the swap may go on. */
export interface Ballot {
  prepare(version: string, sequence: number, headers: Headers): Promise<Vote | undefined>;
  /** Call it once `entry`, with `committing` set, is in the store. */
  hold(entry: KnownEntry, headers: Headers): Promise<Vote | undefined>;
  close(): void;
}

export function openBallot({ bus, log, roster, signal, completeAt, announce }: Electorate): Ballot {
  const swap = randomUUID();
  const voted = { prepare: new Set<string>(), hold: new Set<string>() };
  const holding = new Set<string>();
  const wakeup = createWakeup();
  let refusal: Vote | undefined;

  const close = bus.subscribe(VOTES, (vote) => {
    if (vote.swap !== swap) return;
    voted[vote.step].add(keyOf(vote));
    if (vote.step === 'hold') holding.add(vote.instance);
    if (vote.refusal !== undefined) refusal ??= { ...vote, refusal: String(vote.refusal).slice(0, MAX_REASON_LENGTH) };
    wakeup.wake();
  });

  async function gather(
    announcement: Announcement & { step: Vote['step'] },
    headers: Headers,
    voters: Trait,
    limitMs: number,
  ): Promise<Vote | undefined> {
    const deadline = performance.now() + limitMs;
    const isAwaited = (member: Heartbeat): boolean =>
      hasTrait(member, voters) && !voted[announcement.step].has(keyOf(member));
    // Whoever has a lease has left a mark in the store, even if its heartbeats do not get here.
    const attendance = announcement.step === 'hold' ? bus.attendance : undefined;
    let marked: string[] | undefined = attendance ? undefined : [];
    const repeat = (): void => {
      announce(announcement, headers);
      // Without a list, the hold lasts until every lease has run out.
      attendance
        ?.list()
        .then((names) => (marked = names))
        .then(wakeup.wake, () => undefined);
      wakeup.wake();
    };
    const timer = setInterval(repeat, REPEAT_MS);
    try {
      for (repeat(); !refusal && performance.now() < deadline; await wakeup.next()) {
        if (announcement.step === 'prepare') signal.throwIfAborted();
        if (!bus.connected) throw new BusUnavailable(ANNOUNCEMENTS.subject);
        const knowsEveryone = performance.now() >= completeAt() && marked?.every((name) => holding.has(name));
        if (knowsEveryone && !roster.alive().some(isAwaited)) break;
      }
      const absent = roster.all().flatMap(({ heartbeat }) => (isAwaited(heartbeat) ? [heartbeat.id] : []));
      if (!refusal && absent.length && announcement.step === 'prepare') {
        log.warn({ members: absent }, 'going on without members that do not answer');
      }
      return refusal;
    } finally {
      clearInterval(timer);
    }
  }

  return {
    prepare: (version, sequence, headers) =>
      gather({ step: 'prepare', swap, version, sequence }, headers, 'compiles', PREPARE_MS),
    // No read gives a lease from here on, so after SILENCE_MS an evaluator that has not voted has none.
    hold: ({ sealed }, headers) => gather({ step: 'hold', swap, entry: sealed }, headers, 'holds-requests', SILENCE_MS),
    close,
  };
}
