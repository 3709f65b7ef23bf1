import type { AdmissionRequest, Status } from '@usher/api';
import { jsonEqual, type JsonObject } from '@usher/json';
import { apiVersionOf, convertObject } from '@usher/objects';
import { remainingMs, type ReviewContext } from './context.ts';
import type { Decision, Failure, HookDecision, TraceStep, Violation } from './decision.ts';
import { EXPIRY_NOTICE_MS, type Exceptions, type Excuse } from './exceptions/exceptions.ts';
import { lineageOf, type Subject } from './exceptions/lineage.ts';
import { Activation } from './expressions/activation.ts';
import { fullName, type HookDescription } from './hooks.ts';
import { Ledger, type Speaker } from './ledger.ts';
import { Lookups, type Answerers } from './lookups.ts';
import { convertRequest, type GroupVersion } from './matching/versions.ts';
import { passOf } from './pass.ts';
import { Reinvocation } from './reinvocation.ts';

/** What every review of one engine shares. */
export interface Surroundings {
  readonly answerers: Answerers;
  readonly clock: (() => number) | undefined;
  readonly exceptions?: Exceptions | undefined;
}

let lastStamp = 0;

/** One request on its way through the chain. A stage reads it, and tells it what each hook did. */
export class Review {
  /** As it arrived. */
  readonly request: AdmissionRequest;
  readonly context: ReviewContext;
  traced: boolean;
  /** False for a request that the engine made up. No metric counts one of those. */
  isReal = true;
  readonly ledger = new Ledger();
  /** A rehearsal only starts look-ups early. Nothing waits for it, and it has no effects. */
  readonly isRehearsal: boolean;
  /** The request with the object as mutated so far. */
  current: AdmissionRequest;
  /** Unique to this request and this state of its object. Shared matchers remember their result under it. */
  stamp = ++lastStamp;
  /** 1 during the reinvocation pass. */
  round: 0 | 1 = 0;
  /** The stage that is running. */
  stage: Speaker | undefined;
  /** The cost spent since other requests last had a turn, in CEL's units. */
  costSinceTurn = 0;
  /** Set once costly policies have run past the deadline. The rest then err without being evaluated. */
  overdue = false;

  readonly #surroundings: Surroundings;
  #lookups: Lookups | undefined;
  #now: number | undefined;
  #lineage: readonly Subject[] | undefined;
  #activation: Activation | undefined;
  #reinvocations: Map<Speaker | undefined, Reinvocation> | undefined;
  #deferred: (() => void)[] | undefined;
  #running: HookDescription | undefined;

  constructor(request: AdmissionRequest, context: ReviewContext, surroundings: Surroundings, rehearsed?: Review) {
    this.request = request;
    this.current = rehearsed?.current ?? request;
    this.context = context;
    this.traced = context.trace !== undefined && context.trace !== 'changes' && !rehearsed;
    this.isRehearsal = rehearsed !== undefined;
    this.#surroundings = surroundings;
    this.#lookups = rehearsed?.lookups;
  }

  rehearsal(): Review {
    return new Review(this.request, this.context, this.#surroundings, this);
  }

  /** A review of another request, such as that for a workload's Pod, with the same time, look-ups and deadline. */
  derive(request: AdmissionRequest): Review {
    const review = new Review(request, this.context, this.#surroundings);
    review.traced = review.isReal = false;
    review.costSinceTurn = this.costSinceTurn;
    review.overdue = this.overdue;
    review.#lookups = this.lookups;
    if (this.#surroundings.clock) review.#now = this.now;
    return review;
  }

  /** The object, and the workloads that it is made for. */
  get lineage(): readonly Subject[] {
    return (this.#lineage ??= lineageOf(this.current, this.context.background === true));
  }

  set lineage(subjects: readonly Subject[]) {
    this.#lineage = subjects;
  }

  /** As mutated so far; null for a DELETE. */
  get object(): JsonObject | null {
    return this.current.object ?? null;
  }

  get denied(): boolean {
    return this.ledger.denied;
  }

  get lookups(): Lookups {
    return (this.#lookups ??= new Lookups(this.#surroundings.answerers, this.context));
  }

  /** Milliseconds since 1970, the same for every hook of the request. */
  get now(): number {
    const { clock } = this.#surroundings;
    if (!clock) throw new Error('this engine was given no clock');
    return (this.#now ??= clock());
  }

  /** Milliseconds until the deadline, never below 0; Infinity without one. */
  remainingMs(): number {
    return remainingMs(this.context);
  }

  /** The current request, in another version if one is named. */
  requestIn(version: GroupVersion | undefined): AdmissionRequest {
    return version ? convertRequest(this.current, version) : this.current;
  }

  /** Hooks that see the same request share one activation, and with it the values of their variables. */
  activationFor(request: AdmissionRequest): Activation {
    if (this.#activation?.source !== request) this.#activation = new Activation(request, this);
    return this.#activation;
  }

  /** The hook matches and is about to run: it has passed unless more is said. Takes effect when the step ends. */
  matched(hook: HookDescription, binding?: string): void {
    if (this.round === 1) return;
    this.#running = hook;
    if (this.traced) this.defer(() => this.trace({ type: 'matched', hook, binding }));
  }

  /** `matched`, for a hook that has run already and has no more to say. Takes what `passOf` gives. */
  passed(pass: HookDecision): void {
    this.ledger.ran(pass);
  }

  /** Says in a trace why the hook does not run. The second pass would say everything twice. */
  skipped(hook: HookDescription, reason: string, binding?: string): void {
    if (this.traced && this.round === 0) this.defer(() => this.trace({ type: 'skipped', hook, binding, reason }));
  }

  /**
   * An objection of a hook, or an error that counts as one. With `Deny` it refuses the request. Returns false when an
   * exception excuses it.
   */
  fail(failure: Failure): boolean {
    const { hook, binding, message } = failure;
    const excuse = hook && this.#surroundings.exceptions?.find(hook, this);
    if (hook && excuse && this.#useExcuse(excuse, hook, binding, message)) return false;
    const hint = excuse && `the exception "${excuse.name}" expired at ${excuse.expires}`;
    this.ledger.fail(hint ? { ...failure, hint } : failure, this.stage);
    return true;
  }

  isExcused(hook: HookDescription): boolean {
    const excuse = this.#surroundings.exceptions?.find(hook, this);
    return excuse !== undefined && excuse.expiresAt > this.now;
  }

  /** Records that an exception kept the hook from acting. A dialect calls it for exceptions of its own. */
  excuse(hook: HookDescription, exception: string, binding?: string, message?: string, reportsPass?: boolean): void {
    this.ledger.note({
      hook,
      binding,
      evaluation: 'excepted',
      action: 'none',
      message,
      exception,
      ...(reportsPass && { reportsPass }),
    });
    if (this.traced) this.trace({ type: 'skipped', hook, binding, reason: `the exception "${exception}" excuses it` });
  }

  #useExcuse({ name, expires, expiresAt }: Excuse, hook: HookDescription, binding?: string, message?: string): boolean {
    if (expiresAt <= this.now) return false;
    if (this.round === 0) this.excuse(hook, name, binding, message);
    if (expiresAt - this.now <= EXPIRY_NOTICE_MS) {
      this.warn(`the exception "${name}" from ${fullName(hook)} expires at ${expires}`);
    }
    return true;
  }

  deny(status: Status, violation: Omit<Violation, 'actions'>): boolean {
    return this.fail({ actions: ['Deny'], status, ...violation });
  }

  /** An error that the hook's failurePolicy lets through. */
  ignore(hook: HookDescription, message: string, binding?: string): void {
    this.ledger.note({ hook, binding, evaluation: 'error', action: 'none', message });
    if (this.traced) this.trace({ type: 'ignored', hook, binding, message });
  }

  /** The hook matches, but the caller does not want what it would do, such as calling out. */
  leaveOut(hook: HookDescription): void {
    this.ledger.note({ hook, evaluation: 'skipped', action: 'none' });
  }

  /** For a warning that belongs to no failure. Empty and repeated ones are dropped. */
  warn(text: string): void {
    this.ledger.warn(text);
  }

  /** Takes upstream's full key, such as `<webhook>/<key>`. A key keeps its first value. */
  annotate(key: string, value: string): void {
    this.ledger.annotate(key, value);
  }

  trace(step: TraceStep): void {
    if (this.traced) this.ledger.trace(step);
  }

  /**
   * Takes `result`, which a hook made from `shown.object`, as the object, unless an exception excuses the object from
   * the hook. Returns whether the object has changed.
   */
  mutate(hook: HookDescription, binding: string | undefined, shown: AdmissionRequest, result: JsonObject): boolean {
    const before = this.object;
    if (!before || jsonEqual(shown.object, result)) return false;
    const excuse = this.#surroundings.exceptions?.find(hook, this);
    if (excuse && this.#useExcuse(excuse, hook, binding)) return false;
    const after = shown.object === before ? result : convertObject(result, apiVersionOf(this.request.kind));
    this.current = { ...this.request, object: after };
    this.stamp = ++lastStamp;
    this.ledger.note({ hook, binding, evaluation: 'passed', action: 'mutate' });
    if (this.context.trace) this.ledger.trace({ type: 'mutated', hook, binding, round: this.round, before, after });
    return true;
  }

  /** That of the running stage. */
  get reinvocation(): Reinvocation {
    this.#reinvocations ??= new Map();
    let state = this.#reinvocations.get(this.stage);
    if (!state) this.#reinvocations.set(this.stage, (state = new Reinvocation()));
    return state;
  }

  /** For mutating stages: true in round 0, and in round 1 for a hook that is due for reinvocation. */
  shouldInvoke(hook: HookDescription): boolean {
    return this.round === 0 || this.reinvocation.isDue(hook);
  }

  /** For mutating stages, after each call of a hook, failed ones too. Returns whether `result` changed the object. */
  invoked(hook: HookDescription, shown: AdmissionRequest, result?: JsonObject): boolean {
    const changed = result !== undefined && this.mutate(hook, undefined, shown, result);
    if (changed) this.reinvocation.requireAll();
    if (hook.reinvocationPolicy === 'IfNeeded') this.reinvocation.add(hook);
    return changed;
  }

  /** Holds an effect back until the running step has ended without waiting, so that a replay cannot repeat it. */
  defer(effect: () => void): void {
    if (!this.isRehearsal) (this.#deferred ??= []).push(effect);
  }

  commit(): void {
    if (this.#running) this.ledger.ran(passOf(this.#running));
    const effects = this.#deferred;
    this.discard();
    if (effects) for (const effect of effects) effect();
  }

  discard(): void {
    this.#running = undefined;
    this.#deferred = undefined;
  }

  decide(): Decision {
    const original = this.request.object ?? null;
    return this.ledger.decide(jsonEqual(original, this.object) ? original : this.object);
  }
}
