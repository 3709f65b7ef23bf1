import type { HookActivity, HookDescription } from '@usher/admission';
import type { LoadedHook } from '@usher/fleet';
import { emptyConfiguration, type Configuration } from '@usher/manifests';
import { listedHook, listedRules } from './listing.ts';

export interface ActivityTracker {
  of(hook: HookDescription): HookActivity;
  /** Forgets every hook but these, which are now live. */
  keep(hooks: readonly HookDescription[], configuration: Configuration): void;
  report(): LoadedHook[];
}

const keyOf = ({ plugin, tier, configuration = '', name }: HookDescription): string =>
  `${plugin} ${tier} ${configuration} ${name}`;

/** Each hook's counts, for the status page. They outlast a swap that keeps the hook. */
export function trackActivity(): ActivityTracker {
  const byHook = new WeakMap<HookDescription, HookActivity>();
  let live = { hooks: [] as readonly HookDescription[], configuration: emptyConfiguration() };
  let inherited = new Map<string, HookActivity>();

  function of(hook: HookDescription): HookActivity {
    const activity = byHook.get(hook) ??
      inherited.get(keyOf(hook)) ?? { evaluated: 0, denied: 0, timed: 0, seconds: 0 };
    byHook.set(hook, activity);
    return activity;
  }

  return {
    of,
    keep(hooks, configuration) {
      live = { hooks, configuration };
      inherited = new Map(hooks.map((hook) => [keyOf(hook), of(hook)]));
    },
    report: () => [
      ...live.hooks.map((hook) => ({ ...listedHook(hook), activity: { ...of(hook) } })),
      ...listedRules(live.configuration),
    ],
  };
}
