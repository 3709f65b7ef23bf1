import type { OutsideQuestion, OutsideReply } from '@usher/api';
import { messageOf } from '@usher/basics';
import { defineCall, type Bus } from '@usher/bus';
import { traced } from '@usher/service';

/** A look-up that leaves the cluster: a registry, DNS or HTTP. */
export interface OutsideRequest {
  /** The configuration version whose policies' patterns say which registries may be contacted. */
  readonly version: string;
  readonly question: OutsideQuestion;
  readonly timeoutMs: number;
}

/** To any one dispatcher. `failed` is the other side's failure, in words for the user. */
export const OUTSIDE_CALL = defineCall<OutsideRequest, OutsideReply | { readonly failed: string }>(
  'usher.dispatch.outside',
);

/** How long past a look-up's own timeout the dispatcher's report of it is awaited. */
const GRACE_MS = 50;

/** Makes the look-ups of one configuration version through any dispatcher. */
export function outsidePort(bus: Bus, version: string) {
  return async (question: OutsideQuestion, timeoutMs: number): Promise<OutsideReply> => {
    const reply = await traced('outside look-up', { attributes: { 'usher.topic': question.topic } }, (headers) =>
      bus.request(OUTSIDE_CALL, { version, question, timeoutMs }, { timeoutMs: timeoutMs + GRACE_MS, headers }),
    ).catch((error: unknown) => ({ failed: `no dispatcher could make the look-up: ${messageOf(error)}` }));
    if ('failed' in reply) throw new Error(reply.failed);
    return reply;
  };
}
