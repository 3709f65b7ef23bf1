import type { AdmissionRequest } from '@usher/api';
import type { Review, StagePair, StageSetup } from '../stage.ts';
import { compileHook, type WasmHook } from './hook.ts';
import { conclude, invoke, type Invocation } from './invocation.ts';
import type { WasmOptions } from './ports.ts';

/** Enough to use a sandbox's threads, without one review filling its queue. */
const PARALLEL_CALLS = 8;

export async function compileWasmStages(setup: StageSetup, options: WasmOptions): Promise<StagePair<WasmHook>> {
  const hooks: WasmHook[] = [];
  for (const policy of setup.configuration.wasmPolicies) {
    hooks.push(compileHook(policy, setup, options));
    await setup.pause();
  }
  return {
    mutating: { hooks: hooks.filter(({ spec }) => spec.mutating), run: runMutating },
    validating: { hooks: hooks.filter(({ spec }) => !spec.mutating), run: runValidating },
  };
}

async function runMutating(review: Review, hooks: readonly WasmHook[]): Promise<void> {
  for (const hook of hooks) {
    const match = await hook.match(review);
    if (match.type === 'matched' && review.shouldInvoke(hook)) {
      review.invoked(hook, match, conclude(review, await invoke(review, hook, match.request)));
    }
    if (review.denied) return;
  }
}

/** The calls overlap, but they count in name order, so a request always gets the same answer. */
async function runValidating(review: Review, hooks: readonly WasmHook[]): Promise<void> {
  const selected: [WasmHook, AdmissionRequest][] = [];
  for (const hook of hooks) {
    const match = await hook.match(review);
    if (match.type === 'matched') selected.push([hook, match.request]);
  }
  const invocations: Invocation[] = [];
  const pending = selected.entries();
  const lane = async (): Promise<void> => {
    for (const [index, [hook, request]] of pending) invocations[index] = await invoke(review, hook, request);
  };
  await Promise.all(selected.slice(0, PARALLEL_CALLS).map(lane));
  for (const invocation of invocations) conclude(review, invocation);
}
