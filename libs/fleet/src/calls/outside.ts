import type { OutsideQuestion, OutsideReply } from '@usher/api';
import { defineCall } from '@usher/bus';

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
