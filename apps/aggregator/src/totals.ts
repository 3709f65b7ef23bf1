import type { MetricFamilies } from '@usher/service';
import { AggregatorRegistry } from 'prom-client';

/** Series that only grow. A departed member's gauges leave with it. */
const CUMULATIVE: readonly unknown[] = ['counter', 'histogram'];

/**
 * A member that is only cut off comes back with its counts, which must then replace the old ones and not add to them.
 * So the last reports of this many departed members are kept apart, and only earlier ones are merged.
 */
const KEPT_APART = 32;

/** The members' metrics. A member's counts stay in the sum after it has gone, so that no counter falls. */
export interface Totals {
  /** Throws on metrics that could not be summed, which would otherwise spoil every scrape. */
  record(member: string, metrics: MetricFamilies): void;
  /** Everyone else has left or expired. */
  keep(members: ReadonlySet<string>): Promise<void>;
  parts(): MetricFamilies[];
}

function check(metrics: MetricFamilies): void {
  for (const { name, help, aggregator, values } of metrics) {
    const isSample = ({ value, labels }: (typeof values)[number]): boolean =>
      typeof value === 'number' && typeof labels === 'object' && labels !== null;
    const isKnown = ['sum', 'min', 'max', 'first', 'average', 'omit'].includes(aggregator);
    if (!/^[a-z_]\w*$/i.test(name) || typeof help !== 'string' || !isKnown || !values.every(isSample)) {
      throw new Error('a member reported malformed metrics');
    }
  }
}

export function createTotals(): Totals {
  const present = new Map<string, MetricFamilies>();
  const departed = new Map<string, MetricFamilies>();
  let merged: MetricFamilies = [];

  return {
    record(member, metrics) {
      check(metrics);
      departed.delete(member);
      present.set(member, metrics);
    },
    async keep(members) {
      for (const [member, metrics] of present) {
        if (members.has(member)) continue;
        present.delete(member);
        departed.set(
          member,
          metrics.filter(({ type }) => CUMULATIVE.includes(type)),
        );
      }
      for (const [member, metrics] of departed) {
        if (departed.size <= KEPT_APART) break;
        merged = await AggregatorRegistry.aggregate([merged, metrics]).getMetricsAsJSON();
        departed.delete(member);
      }
    },
    parts: () => [merged, ...departed.values(), ...present.values()],
  };
}
