import { isForSecret, redecoded, type Matched, type Review } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { settle } from '@usher/cel';
import { stringifyJson, type JsonObject } from '@usher/json';
import {
  applyPatch,
  decodePatch,
  findWrongType,
  PatchError,
  PatchOverLimit,
  type MergeSchemas,
  type UncheckedStep,
} from '@usher/patch';
import type { Answer } from './answer.ts';
import type { WebhookHook } from './hook.ts';
import { Invocation } from './invocation.ts';

interface Patched {
  readonly object: JsonObject;
  readonly steps: readonly UncheckedStep[];
}

/** Calls the webhooks one at a time, each matched against the object as patched so far. */
export async function runMutating(review: Review, hooks: readonly WebhookHook[], schemas: MergeSchemas): Promise<void> {
  for (const hook of hooks) {
    // As upstream, matching comes first: a condition's error denies in the second pass even if no call is due.
    const match = await hook.match(review);
    if (match.type === 'matched' && review.shouldInvoke(hook.description)) await mutate(review, hook, match, schemas);
    if (review.denied) return;
  }
}

async function mutate(review: Review, hook: WebhookHook, match: Matched, schemas: MergeSchemas): Promise<void> {
  const place = `webhook.admission.k8s.io/round_${review.round}_index_${hook.index}`;
  const invocation = new Invocation(review, hook, `failed-open.mutation.${place}`);
  const answer = await invocation.ask(match.request);
  const patched = answer && patch(invocation, hook, match.request, answer, schemas);
  const object = patched && (await settle(() => redecoded(match.request, patched.object, review.lookups)));
  const mutated = review.invoked(hook.description, match.request, object);

  const names = { configuration: hook.target.configuration, webhook: hook.target.name };
  review.annotate(`mutation.${place}`, JSON.stringify({ ...names, mutated }));
  if (patched && !isForSecret(review.request)) {
    review.annotate(`patch.${place}`, stringifyJson({ ...names, patch: patched.steps, patchType: 'JSONPatch' }));
  }
}

/** Applies an allowing answer's patch, and records how the call ended. */
function patch(
  invocation: Invocation,
  hook: WebhookHook,
  { object: before, kind }: AdmissionRequest,
  answer: Answer,
  schemas: MergeSchemas,
): Patched | undefined {
  let steps: UncheckedStep[];
  try {
    steps = answer.patch ? decodePatch(answer.patch) : [];
  } catch (error) {
    const reason = `received undecodable patch in webhook response: ${(error as Error).message}`;
    return void invocation.failed({ error: reason, code: 503 });
  }
  if (steps.length === 0) return void invocation.allowed();
  if (!before) {
    const attempt = 'attempted to modify the object, which is not supported for this operation';
    return void invocation.badPatch(`admission webhook "${hook.target.name}" ${attempt}`);
  }
  if (answer.patchType !== 'JSONPatch') {
    return void invocation.failed({ error: `unsupported patch type ${JSON.stringify(answer.patchType)}`, code: 400 });
  }

  let object: JsonObject;
  try {
    object = applyPatch(before, steps);
    const schema = schemas.builtIn(kind);
    const wrongType = schema && findWrongType(before, object, schema);
    if (wrongType) throw new PatchError(`the patched object is not a valid ${kind.kind}: ${wrongType}`);
  } catch (error) {
    const { message } = error as Error;
    if (error instanceof PatchError && !(error instanceof PatchOverLimit)) return void invocation.badPatch(message);
    // Usher's own limit or fault, not the patch's.
    return void invocation.failed({ error: `could not apply the patch: ${message}`, code: 500 });
  }
  invocation.allowed();
  return { object, steps };
}
