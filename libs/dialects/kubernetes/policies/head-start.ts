// Among a thousand policies, fetching each one's parts from memory takes longer than evaluating it. So what it takes
// to see a policy pass is laid out in columns, and the rest of it is touched only when there is more to say.
import { addTime, COST_BUDGET, isDueForTurn, isSampled, passOf, VIEWS } from '@usher/admission';
import type { Expression, HookActivity, HookDecision, Matcher, Review, Scope } from '@usher/admission';
import { perObject } from '@usher/basics';
import { Suspension, type Program, type Result } from '@usher/cel';
import type { BoundPolicy } from './compile.ts';
import { withoutParameters } from './parameters.ts';
import type { Bookmark, ValidatingBody } from './validations.ts';

type Bound = BoundPolicy<ValidatingBody>;

/** Where there is no parameter, condition or annotation, nothing but the validations decides. */
const plainValidations = ({ policy: { body, conditions }, parameters }: Bound): Expression[] =>
  body && parameters === withoutParameters && !conditions && body.annotations.length === 0
    ? body.validations.map(({ expression }) => expression)
    : [];

class Columns {
  readonly #validations: Expression[];
  /** Of the validations that only one candidate has. */
  readonly #ownPrograms: (Program | undefined)[];
  /** Where each candidate's validations begin, and where the last one's end. */
  readonly #starts = [0];
  readonly #matchers: Matcher[];
  readonly #bindingMatchers: (Matcher | undefined)[];
  readonly #scopes: Scope[];
  readonly #messagesCostLimits: number[];
  readonly #activities: (HookActivity | undefined)[];
  readonly #passes: HookDecision[];

  constructor(candidates: readonly Bound[]) {
    const validations = candidates.map(plainValidations);
    for (const { length } of validations) this.#starts.push((this.#starts.at(-1) as number) + length);
    this.#validations = validations.flat();
    const uses = new Map<Expression, number>();
    for (const each of this.#validations) uses.set(each, (uses.get(each) ?? 0) + 1);
    this.#ownPrograms = this.#validations.map((each) => (uses.get(each) === 1 ? each.program : undefined));
    this.#matchers = candidates.map(({ policy }) => policy.matcher);
    this.#bindingMatchers = candidates.map(({ matcher }) => matcher);
    this.#scopes = candidates.map(({ policy }) => policy.scope);
    this.#messagesCostLimits = candidates.map(({ policy }) => policy.body?.messagesCostLimit ?? 0);
    this.#activities = candidates.map(({ activity }) => activity);
    this.#passes = candidates.map(({ description }) => passOf(description));
  }

  /**
   * True if the candidate at `at` does not match or has passed. Otherwise it must be judged in full, and the bookmark
   * may say how far that has got. Call it inside a step of a review that is not traced.
   */
  settles(review: Review, at: number, bookmark: Bookmark): boolean {
    try {
      return this.#settles(review, at, bookmark);
    } catch (thrown) {
      if (thrown instanceof Suspension) throw thrown;
      // Judging in full meets the same fault, and knows what it means.
      return false;
    }
  }

  #settles(review: Review, at: number, bookmark: Bookmark): boolean {
    const start = this.#starts[at] as number;
    const end = this.#starts[at + 1] as number;
    if (start === end) return false;
    const selection = (this.#matchers[at] as Matcher).select(review);
    if (!selection.hit || this.#bindingMatchers[at]?.select(review).hit === false) return true;
    if (selection.problem) return false;

    const activity = this.#activities[at];
    const isTimed = isSampled(activity);
    const started = isTimed || mayFail(activity) ? performance.now() : 0;
    const activation = review.activationFor(review.requestIn(selection.version));
    activation.beginFrame(this.#scopes[at] as Scope, VIEWS.validations, null, COST_BUDGET);
    let next = start;
    let result: Result;
    do {
      const program = this.#ownPrograms[next];
      result = program ? activation.evaluateAnew(program) : activation.evaluate(this.#validations[next] as Expression);
      next++;
    } while (result === true && next < end && activation.remaining >= 0 && !isDueForTurn(review));

    if (result === true && next === end && activation.remaining >= (this.#messagesCostLimits[at] as number)) {
      review.passed(this.#passes[at] as HookDecision);
      if (isTimed) addTime(activity, (performance.now() - started) / 1000);
      return true;
    }
    const index = next - start;
    const results = result === true ? undefined : Object.assign([], { [index - 1]: result });
    bookmark.paused = { activation, index, results, started };
    return false;
  }
}

/** Reading the clock costs as much as a small policy, so a policy's first failure is observed with its mean time. */
export const mayFail = (activity: HookActivity | undefined): boolean =>
  activity !== undefined &&
  Boolean(activity.denied || activity.erred || activity.warned || activity.audited || activity.excepted);

export const columnsOf = perObject((candidates: readonly Bound[]) => new Columns(candidates));
