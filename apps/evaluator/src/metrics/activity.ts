import type { HookActivity, HookDescription } from '@usher/admission';
import type { LoadedHook } from '@usher/fleet';
import type { HookSwap } from './swaps.ts';

export interface ActivityTracker {
  of(hook: HookDescription): HookActivity;
  /** Forgets every hook but those that are now live. */
  keep(swap: HookSwap): void;
  /** Hooks that have never matched are left out, which keeps a report small among thousands. */
  report(): LoadedHook[];
}

const keyOf = ({ plugin, tier, configuration = '', name }: HookDescription): string =>
  `${plugin} ${tier} ${configuration} ${name}`;

/** Each hook's counts, for the console. They outlast a swap that keeps the hook. */
export function trackActivity(): ActivityTracker {
  const byHook = new WeakMap<HookDescription, HookActivity>();
  let live: readonly HookDescription[] = [];
  const inherited = new Map<string, HookActivity>();

  function of(hook: HookDescription): HookActivity {
    const activity = byHook.get(hook) ??
      inherited.get(keyOf(hook)) ?? { evaluated: 0, denied: 0, timed: 0, seconds: 0 };
    byHook.set(hook, activity);
    return activity;
  }

  return {
    of,
    keep({ hooks, added, removed }) {
      live = hooks;
      const counts = added.map((hook) => [keyOf(hook), of(hook)] as const);
      for (const hook of removed) inherited.delete(keyOf(hook));
      for (const [key, activity] of counts) inherited.set(key, activity);
    },
    report: () =>
      live.flatMap((hook) => {
        const { plugin: kind, name, configuration, tier, problem } = hook;
        if (!problem && of(hook).evaluated === 0) return [];
        return { kind, name, configuration, tier, problem, activity: { ...of(hook) }, traits: [], messages: [] };
      }),
  };
}
