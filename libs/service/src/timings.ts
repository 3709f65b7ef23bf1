import type { Metric, Registry } from 'prom-client';

type Labels = Readonly<Record<string, string>>;

export interface TimingsOptions {
  /** The histogram's name. */
  name: string;
  help: string;
  buckets: readonly number[];
  /** A counter of the same events, with the same labels. */
  counter?: { name: string; help: string };
}

export type Observe = (seconds: number) => void;

interface Series {
  readonly labels: Labels;
  /** For each bucket, the events that fell in it and in no lower one. */
  readonly counts: number[];
  total: number;
  seconds: number;
}

/**
 * A histogram for the path of every request. prom-client hashes the labels at each event; here they are
 * looked up once, by the function that is returned, and an event is a few additions.
 */
export function createTimings(registry: Registry, options: TimingsOptions): (labels: Labels) => Observe {
  const { name, help, buckets, counter } = options;
  const all = new Map<string, Series>();

  const register = (
    head: { name: string; help: string },
    type: string,
    samples: (series: Series) => object[],
  ): void => {
    const get = (): object => ({ ...head, type, aggregator: 'sum', values: [...all.values()].flatMap(samples) });
    const remove = (labels: Labels): boolean => all.delete(JSON.stringify(labels));
    registry.registerMetric({ ...head, type, get, remove } as unknown as Metric);
  };
  register({ name, help }, 'histogram', ({ labels, counts, total, seconds }) => {
    let upToHere = 0;
    return [
      ...buckets.map((le, i) => ({
        metricName: `${name}_bucket`,
        labels: { ...labels, le },
        value: (upToHere += counts[i] ?? 0),
      })),
      { metricName: `${name}_bucket`, labels: { ...labels, le: '+Inf' }, value: total },
      { metricName: `${name}_sum`, labels, value: seconds },
      { metricName: `${name}_count`, labels, value: total },
    ];
  });
  if (counter) register(counter, 'counter', ({ labels, total }) => [{ labels, value: total }]);

  return (labels) => {
    const key = JSON.stringify(labels);
    const series = all.get(key) ?? { labels, counts: buckets.map(() => 0), total: 0, seconds: 0 };
    all.set(key, series);
    return (seconds) => {
      const bucket = buckets.findIndex((bound) => seconds <= bound);
      if (bucket >= 0) series.counts[bucket] = (series.counts[bucket] ?? 0) + 1;
      series.total++;
      series.seconds += seconds;
    };
  };
}
