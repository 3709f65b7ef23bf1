import { redecoded, type Review, type Stage, type StageSetup } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { settle } from '@usher/cel';
import type { Resource } from '@usher/manifests';
import { wasmPolicyId } from './calls.ts';
import { groupJudge } from './group.ts';
import { compileWasmHook, type Judge, type WasmHook } from './hook.ts';
import { conclude, invoke, type Invocation } from './invocation.ts';
import type { WasmOptions } from './ports.ts';
import { isGroup, wasmResourcesOf } from './resources.ts';

/** Enough to use a sandbox's threads, without one review filling its queue. */
const PARALLEL_CALLS = 8;

export async function compileWasmStages(
  resources: readonly Resource[],
  setup: StageSetup<WasmOptions>,
): Promise<Stage<WasmHook>[]> {
  const hooks: WasmHook[] = [];
  for (const policy of wasmResourcesOf(resources)) {
    const id = wasmPolicyId(policy);
    const judge: Judge = isGroup(policy) ? groupJudge(policy) : (guests) => guests.run(id);
    hooks.push(compileWasmHook(policy, judge, setup));
    await setup.pause();
  }
  const [mutating, validating] = [
    hooks.filter(({ description }) => description.phase === 'mutate'),
    hooks.filter(({ description }) => description.phase === 'validate'),
  ];
  return [
    { name: 'MutatingWasmPolicy', phase: 'mutate', place: 'sandbox', units: mutating, run: runMutating },
    { name: 'ValidatingWasmPolicy', phase: 'validate', place: 'sandbox', units: validating, run: runValidating },
  ];
}

async function runMutating(review: Review, hooks: readonly WasmHook[]): Promise<void> {
  for (const hook of hooks) {
    const match = await hook.match(review);
    if (match.type === 'matched' && review.shouldInvoke(hook.description)) {
      const result = conclude(review, await invoke(review, hook, match.request));
      const object = result && (await settle(() => redecoded(match.request, result, review.lookups)));
      review.invoked(hook.description, match.request, object);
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
