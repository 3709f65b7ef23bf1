import type { Result } from '@usher/cel';

/** What an expression gave for one state of one request, and what each policy that uses it must pay. */
export interface Evaluated {
  result: Result;
  cost: number;
  /** The variables that it read, which a later frame must pay for too. */
  reads: string[] | undefined;
  /** The last frame that paid for it. */
  frame: number;
}

/** An expression's latest result. Keeping it costs a little, so that starts only once a request has asked twice. */
export interface Memo {
  /** The activation that last evaluated it. */
  activation: number;
  isRepeated: boolean;
  evaluated: Evaluated | undefined;
}
