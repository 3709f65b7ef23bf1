import type { HookActivity, HookDescription } from '@usher/admission';
import type { JsonObject } from '@usher/json';

export interface ActivityTracker {
  of(hook: HookDescription): HookActivity;
  /** Forgets every hook but these, which are now live. */
  keep(hooks: readonly HookDescription[]): void;
  report(): JsonObject[];
}

const keyOf = ({ plugin, tier, configuration = '', name }: HookDescription): string =>
  `${plugin} ${tier} ${configuration} ${name}`;

/** Each hook's counts, for the status page. They outlast a swap that keeps the hook. */
export function trackActivity(): ActivityTracker {
  const byHook = new WeakMap<HookDescription, HookActivity>();
  let live: readonly HookDescription[] = [];
  let inherited = new Map<string, HookActivity>();

  function of(hook: HookDescription): HookActivity {
    const activity = byHook.get(hook) ??
      inherited.get(keyOf(hook)) ?? { evaluated: 0, denied: 0, timed: 0, seconds: 0 };
    byHook.set(hook, activity);
    return activity;
  }

  return {
    of,
    keep(hooks) {
      live = hooks;
      inherited = new Map(hooks.map((hook) => [keyOf(hook), of(hook)]));
    },
    report: () =>
      live.map((hook) => {
        const { plugin, tier, configuration = null, name, failurePolicy, problem = null } = hook;
        return { plugin, tier, configuration, name, failurePolicy, problem, ...of(hook) };
      }),
  };
}
