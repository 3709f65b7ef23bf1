import type { Bus } from '@usher/bus';
import type { Need, ServiceProblem } from '@usher/service';
import { HEARTBEATS, keyOf, type Heartbeat } from './messages.ts';
import { trackSuccession } from './succession.ts';
import { SILENCE_MS } from './timing.ts';

export const DEFAULT_EXPIRY_MS = 120_000;

export interface Heard {
  readonly heartbeat: Heartbeat;
  /** By `performance.now()`. */
  readonly at: number;
}

export interface Roster {
  /** Everyone who has not left, expired or been replaced. */
  all(): Heard[];
  /** Those heard so recently that they may hold a lease. */
  alive(): Heartbeat[];
  stop(): void;
}

export function isSilent({ at }: Heard): boolean {
  return performance.now() - at > SILENCE_MS;
}

/** A kind becomes a metric's label. */
const isProblem = (problem: ServiceProblem): boolean =>
  typeof problem?.kind === 'string' && /^[a-z][a-z-]{0,39}$/.test(problem.kind) && typeof problem.message === 'string';

const isNeed = (need: Need): boolean => typeof need?.role === 'string' && typeof need.by === 'string';

/** What is malformed is left out, and the heartbeat still counts: a watcher must know of every lease. */
function withSoundHealth(heartbeat: Heartbeat): Heartbeat {
  const { problems, notices, needs } = heartbeat;
  const sound = <Item>(items: readonly Item[] | undefined, isSound: (item: Item) => boolean): Item[] =>
    Array.isArray(items) ? items.filter(isSound) : [];
  return {
    ...heartbeat,
    problems: sound(problems, isProblem),
    notices: sound(notices, isProblem),
    needs: sound(needs, isNeed),
  };
}

function isWellFormed({ id, instance, role, version, problem, stale, using = [], traits = [] }: Heartbeat): boolean {
  const texts = [id, instance, role, version ?? '', problem ?? '', stale ?? ''];
  return [using, traits].every(Array.isArray) && texts.every((text) => typeof text === 'string');
}

export function keepRoster(
  bus: Bus,
  { expiryMs = DEFAULT_EXPIRY_MS, onHeartbeat }: { expiryMs?: number; onHeartbeat?(heartbeat: Heartbeat): void } = {},
): Roster {
  const members = new Map<string, Heard>();
  const succession = trackSuccession(SILENCE_MS + expiryMs);

  function all(): Heard[] {
    const now = performance.now();
    for (const [key, heard] of members) {
      if (!isSilent(heard)) continue;
      if (now - heard.at > SILENCE_MS + expiryMs || succession.replaces(heard.heartbeat, heard.at)) members.delete(key);
    }
    return [...members.values()];
  }

  const stop = bus.subscribe(HEARTBEATS, (heartbeat) => {
    if (!isWellFormed(heartbeat)) return;
    const key = keyOf(heartbeat);
    // The list only grows here, so this is also where it must shrink.
    if (!members.has(key)) all();
    succession.hear(heartbeat);
    if (heartbeat.leaving) members.delete(key);
    else members.set(key, { heartbeat: withSoundHealth(heartbeat), at: performance.now() });
    onHeartbeat?.(heartbeat);
  });

  return { all, stop, alive: () => all().flatMap((heard) => (isSilent(heard) ? [] : [heard.heartbeat])) };
}
