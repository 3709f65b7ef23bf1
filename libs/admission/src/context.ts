/** What the caller says about one review. */
export interface ReviewContext {
  /** When the whole chain must have ended, on the clock of `performance.now()`. */
  readonly deadline?: number;
  /** Aborts when the caller hangs up. Read only by work that waits, so a getter may make it on demand. */
  readonly signal?: AbortSignal;
  /**
   * `changes` records the object before and after each mutation. `steps` adds why each hook ran or not, which is
   * slow, and `values` the values inside failed expressions.
   */
  readonly trace?: 'changes' | 'steps' | 'values';
  /** Calls no webhook, and lists those that matched in the decision's `leftOut`. */
  readonly skipWebhooks?: boolean;
  /** Leaves out likewise each hook that would ask a registry, DNS or a server. The default is `skipWebhooks`. */
  readonly skipOutside?: boolean;
  /** The request stands for a stored object, so a denial does not end the chain. See a hook's `onlyIn` too. */
  readonly background?: boolean;
  /** Called when a hook looks up a Secret, which its messages may then quote. */
  readonly onSecret?: () => void;
}

export function remainingMs({ deadline }: ReviewContext): number {
  return deadline === undefined ? Infinity : Math.max(0, deadline - performance.now());
}
