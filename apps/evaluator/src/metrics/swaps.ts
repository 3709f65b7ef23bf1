import type { HookDescription } from '@usher/admission';

/** An edited hook is both removed and added. One that is unchanged is the same object, and neither. */
export interface HookSwap {
  readonly hooks: readonly HookDescription[];
  readonly added: readonly HookDescription[];
  readonly removed: readonly HookDescription[];
}

/** Tell it the hooks that have gone live. What follows from a swap then takes time only for those that changed. */
export function trackSwaps(): (hooks: readonly HookDescription[]) => HookSwap {
  let live = new Set<HookDescription>();
  return (hooks) => {
    const earlier = live;
    live = new Set(hooks);
    return { hooks, added: hooks.filter((hook) => !earlier.delete(hook)), removed: [...earlier] };
  };
}
