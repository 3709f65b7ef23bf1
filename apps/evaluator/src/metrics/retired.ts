import type { HookDescription } from '@usher/admission';
import type { Counter, Registry } from 'prom-client';
import type { HookSwap } from './swaps.ts';

/** A removed hook's last counts must still reach a scrape, so the series of this many recent names are kept. */
const KEPT_NAMES = 64;

const HOOK_METRICS = /^(apiserver_(\w+_)?admission|usher_wasm)_/;
const NAME_LABELS = ['policy', 'policy_binding', 'name'];

const namesOf = ({ name, bindings = [] }: HookDescription): string[] => [name, ...bindings.map((each) => each.name)];

/** Call the result at each swap. Upstream keeps every series for ever, so its memory grows with each renamed policy. */
export function seriesPruner(registry: Registry): (swap: HookSwap) => Promise<void> {
  /** How often each name is in use. */
  const live = new Map<string, number>();
  let retired: string[] = [];

  return async ({ added, removed }) => {
    for (const name of added.flatMap(namesOf)) live.set(name, (live.get(name) ?? 0) + 1);
    for (const name of removed.flatMap(namesOf)) {
      const uses = (live.get(name) ?? 0) - 1;
      if (uses > 0) live.set(name, uses);
      else if (live.delete(name)) retired.push(name);
    }
    retired = retired.filter((name) => !live.has(name));
    const forgotten = new Set<unknown>(retired.splice(0, Math.max(0, retired.length - KEPT_NAMES)));
    if (forgotten.size === 0) return;

    for (const { name } of registry.getMetricsAsArray().filter((each) => HOOK_METRICS.test(each.name))) {
      const metric = registry.getSingleMetric(name) as Counter;
      for (const { labels } of (await metric.get()).values) {
        const { le: _, ...series } = labels;
        if (NAME_LABELS.some((label) => forgotten.has(series[label]))) metric.remove(series);
      }
    }
  };
}
