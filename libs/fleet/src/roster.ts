import type { Bus } from '@usher/bus';
import { HEARTBEATS, keyOf, type Heartbeat } from './messages.ts';
import { SILENCE_MS } from './timing.ts';

export const DEFAULT_EXPIRY_MS = 120_000;

const ROLES: readonly unknown[] = ['watcher', 'evaluator', 'dispatcher', 'sandbox', 'aggregator'];

export interface Heard {
  readonly heartbeat: Heartbeat;
  /** By `performance.now()`. */
  readonly at: number;
}

export interface Roster {
  /** Everyone who has neither left nor expired. */
  all(): Heard[];
  /** Those heard so recently that they may hold a lease. */
  alive(): Heartbeat[];
  stop(): void;
}

export function isSilent({ at }: Heard): boolean {
  return performance.now() - at > SILENCE_MS;
}

function isWellFormed({ id, instance, role, version, problem, stale, using = [] }: Heartbeat): boolean {
  const texts = [id, instance, version ?? '', problem ?? '', stale ?? ''];
  return ROLES.includes(role) && Array.isArray(using) && texts.every((text) => typeof text === 'string');
}

export function keepRoster(
  bus: Bus,
  { expiryMs = DEFAULT_EXPIRY_MS, onHeartbeat }: { expiryMs?: number; onHeartbeat?(heartbeat: Heartbeat): void } = {},
): Roster {
  const members = new Map<string, Heard>();

  function all(): Heard[] {
    const now = performance.now();
    for (const [key, { at }] of members) if (now - at > SILENCE_MS + expiryMs) members.delete(key);
    return [...members.values()];
  }

  const stop = bus.subscribe(HEARTBEATS, (heartbeat) => {
    if (!isWellFormed(heartbeat)) return;
    const key = keyOf(heartbeat);
    // The list only grows here, so this is also where it must shrink.
    if (!members.has(key)) all();
    if (heartbeat.leaving) members.delete(key);
    else members.set(key, { heartbeat, at: performance.now() });
    onHeartbeat?.(heartbeat);
  });

  return { all, stop, alive: () => all().flatMap((heard) => (isSilent(heard) ? [] : [heard.heartbeat])) };
}
