import type { ServiceContext } from '@usher/service';
import { Counter, Gauge, Histogram } from 'prom-client';
import { createReloadMetrics } from '../reload-metrics.ts';
import type { Snapshot } from '../snapshot.ts';
import type { Follower } from './follower.ts';

export interface MemberMetrics {
  activated(snapshot: Snapshot): void;
  held(seconds: number): void;
  refused(what: 'snapshot' | 'announcement'): void;
}

export function createMemberMetrics(
  context: ServiceContext,
  follower: Follower,
  holdsRequests: boolean,
): MemberMetrics {
  const registers = [context.registry];
  // A sum of these gauges would mean nothing, so each member has its own series.
  const member = { member: context.id, role: context.role };
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      labelNames: ['member', 'role'],
      registers,
      collect() {
        this.set(member, read());
      },
    });
  const startedAt = performance.now();
  gauge('usher_config_stale', 'Whether the member serves a version that it cannot confirm as live.', () =>
    Number(Boolean(follower.stale && follower.entry)),
  );
  gauge('usher_config_staleness_seconds', 'The time since the member last confirmed the live version.', () => {
    const since = Number.isFinite(follower.contact.confirmedAt) ? follower.contact.confirmedAt : startedAt;
    return (performance.now() - since) / 1000;
  });
  const info = new Gauge({
    name: 'usher_config_info',
    help: 'The version that the member has in force.',
    labelNames: ['member', 'role', 'version'],
    registers,
  });
  const refusals = new Counter({
    name: 'usher_config_refusals_total',
    help: 'Snapshots and announcements that a member refused.',
    labelNames: ['role', 'what'],
    registers,
  });
  const holds = new Histogram({
    name: 'usher_swap_hold_duration_seconds',
    help: 'How long an evaluator queued requests for a swap.',
    buckets: [0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1],
    registers: holdsRequests ? registers : [],
  });
  const reloads = holdsRequests ? createReloadMetrics(context) : undefined;

  return {
    activated({ version, configuration }) {
      info.reset();
      info.set({ ...member, version }, 1);
      reloads?.inForce(configuration);
    },
    held: (seconds) => holds.observe(seconds),
    refused: (what) => refusals.inc({ role: context.role, what }),
  };
}
