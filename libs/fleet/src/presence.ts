import { messageOf } from '@usher/basics';
import type { Json } from '@usher/json';
import type { ServiceContext } from '@usher/service';
import { HEARTBEATS, REPORTS, ROLL_CALLS, type Condition, type Identity, type Report } from './messages.ts';
import { loadKeys, NO_KEYS, type KeyOptions, type Keys } from './signing.ts';

export interface Presence {
  readonly identity: Identity;
  /** Sends a heartbeat now. */
  beat(): void;
  /** Says goodbye, after a last report so that no count is lost. */
  leave(): Promise<void>;
}

export function joinRollCalls(
  { id, role, instance, bus, log, registry, health }: ServiceContext,
  condition: () => Condition,
  details?: () => Json | undefined,
): Presence {
  const identity = { id, role, instance };
  let reportsWanted = false;
  let left = false;

  function beat(): void {
    if (left) return;
    bus.publish(HEARTBEATS, { ...identity, ...condition(), ...health.read() });
  }

  const reporter = (): Omit<Report, 'metrics'> => ({ ...identity, traits: condition().traits });

  async function report(): Promise<void> {
    try {
      bus.publish(REPORTS, { ...reporter(), metrics: await registry.getMetricsAsJSON(), details: details?.() });
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'could not report metrics');
    }
  }

  async function reportOnly(name: string): Promise<void> {
    const metric = await registry.getSingleMetric(name)?.get();
    if (metric) bus.publish(REPORTS, { ...reporter(), metrics: [metric], isPartial: true });
  }

  const unsubscribe = bus.subscribe(ROLL_CALLS, ({ reports, only }) => {
    if (only) return void reportOnly(only);
    beat();
    // An aggregator's own gauges describe the whole fleet, so summing two of them would mean nothing.
    if (!reports || condition().traits?.includes('observes')) return;
    reportsWanted = true;
    void report();
  });

  return {
    identity,
    beat,
    async leave() {
      unsubscribe();
      left = true;
      if (reportsWanted) await report();
      bus.publish(HEARTBEATS, { ...identity, leaving: true });
    },
  };
}

/** A service's keys. Nobody else can reach an in-memory bus, so that needs none. */
export function keysOf({ embedded, log }: ServiceContext, options: KeyOptions, flag = '--verify-key-file'): Keys {
  if (embedded) return NO_KEYS;
  const keys = loadKeys(options);
  if (!keys.trusted.length) {
    log.warn(`snapshots are not signed: anyone who can write to NATS can change policy (see ${flag})`);
  }
  return keys;
}
