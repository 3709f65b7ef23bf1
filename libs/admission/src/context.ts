/** What the caller says about one review. */
export interface ReviewContext {
  /** When the whole chain must have ended, on the clock of `performance.now()`. */
  readonly deadline?: number;
  /** Aborts when the caller hangs up. Read only by work that waits, so a getter may make it on demand. */
  readonly signal?: AbortSignal;
  /** Records why each hook ran or not; `values` adds the values inside failed expressions. Slow. */
  readonly trace?: 'steps' | 'values';
  /** Calls no webhook, and lists those that matched in the decision's `leftOut`. */
  readonly skipWebhooks?: boolean;
  /** Leaves out likewise each hook that would ask a registry, DNS or a server. The default is `skipWebhooks`. */
  readonly skipOutside?: boolean;
  /** The request stands for a stored object. See a hook's `onlyIn`. */
  readonly background?: boolean;
}

export function remainingMs({ deadline }: ReviewContext): number {
  return deadline === undefined ? Infinity : Math.max(0, deadline - performance.now());
}
