import { perObject } from '@usher/basics';
import type { HookDecision } from './decision.ts';
import type { HookDescription } from './hooks.ts';
import type { HookActivity } from './ports.ts';

export type ActivityOf = (hook: HookDescription) => HookActivity;

/** Most hooks pass, and a pass is the same for every request. */
export class Pass implements HookDecision {
  readonly evaluation = 'passed';
  readonly action = 'none';
  #countedBy: ActivityOf | undefined;
  #activity: HookActivity | undefined;

  constructor(readonly hook: HookDescription) {}

  /** It remembers where, since looking that up for a thousand hooks takes as long as a tenth of them do. */
  count(activityOf: ActivityOf): void {
    if (this.#countedBy !== activityOf) [this.#countedBy, this.#activity] = [activityOf, activityOf(this.hook)];
    (this.#activity as HookActivity).evaluated++;
  }
}

export const passOf = perObject((hook: HookDescription): HookDecision => new Pass(hook));
