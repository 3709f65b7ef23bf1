import type { HookDescription } from '@usher/admission';
import type { Counter, Registry } from 'prom-client';

/** A removed hook's last counts must still reach a scrape, so the series of this many recent names are kept. */
const KEPT_NAMES = 64;

const HOOK_METRICS = /^(apiserver_(\w+_)?admission|usher_wasm)_/;
const NAME_LABELS = ['policy', 'policy_binding', 'name'];

/** Call the result at each swap. Upstream keeps every series for ever, so its memory grows with each renamed policy. */
export function seriesPruner(registry: Registry): (hooks: readonly HookDescription[]) => Promise<void> {
  let live = new Set<string>();
  let retired: string[] = [];

  return async (hooks) => {
    const now = new Set(hooks.flatMap(({ name, bindings = [] }) => [name, ...bindings.map((each) => each.name)]));
    retired = [...retired, ...live].filter((name) => !now.has(name));
    live = now;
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
