import { jsonEqual, type JsonObject } from '@usher/json';
import type { AdmissionRequest, Status, StatusCause } from '@usher/api';
import { Activation } from './expressions/activation.ts';
import type { HookDescription, Plugin } from './hooks.ts';
import { Lookups, remainingMs } from './lookups.ts';
import { convertObject, convertRequest, type GroupVersion } from './matching/versions.ts';
import type { Outcome, TraceStep, Violation } from './outcome.ts';
import type { AdmissionOptions, HookActivity } from './ports.ts';
import { Reinvocation } from './reinvocation.ts';
import type { Hook, Matched, Review, ReviewContext } from './stage.ts';

const NONE: readonly never[] = Object.freeze([]);
const NO_ANNOTATIONS: ReadonlyMap<string, string> = new Map();

let lastStamp = 0;

/** Everything that one request gathers. Collections are made on first use, since most requests need none. */
export class ReviewState implements Review {
  readonly request: AdmissionRequest;
  readonly context: ReviewContext;
  readonly traced: boolean;
  /** The request with the object as mutated so far. */
  current: AdmissionRequest;
  /** Unique to this request and this state of its object. Shared matchers remember their result under it. */
  stamp = ++lastStamp;
  round: 0 | 1 = 0;
  denied = false;
  /** The CEL cost spent since other requests last had a turn. */
  costSinceTurn = 0;
  /** Set once costly policies have run past the deadline. The rest then err without being evaluated. */
  overdue = false;

  readonly #options: AdmissionOptions;
  #lookups: Lookups | undefined;
  #activation: Activation | undefined;
  #reinvocations: Map<Plugin, Reinvocation> | undefined;
  #deferred: (() => void)[] | undefined;
  #toCount: HookActivity | undefined;
  #counted: HookActivity | undefined;
  #denials: { status: Status; hint: string | undefined }[] | undefined;
  #violations: Violation[] | undefined;
  #warnings: Set<string> | undefined;
  #annotations: Map<string, string> | undefined;
  #leftOut: Set<HookDescription> | undefined;
  #trace: TraceStep[] | undefined;

  constructor(request: AdmissionRequest, context: ReviewContext, options: AdmissionOptions) {
    this.request = request;
    this.current = request;
    this.context = context;
    this.traced = context.trace !== undefined;
    this.#options = options;
  }

  get object(): JsonObject | null {
    return this.current.object ?? null;
  }

  get lookups(): Lookups {
    return (this.#lookups ??= new Lookups(this.#options, this.context));
  }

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

  warn(text: string): void {
    if (text) (this.#warnings ??= new Set()).add(text);
  }

  annotate(key: string, value: string): void {
    this.#annotations ??= new Map();
    if (!this.#annotations.has(key)) this.#annotations.set(key, value);
  }

  deny(status: Status, violation: Omit<Violation, 'actions'> & Partial<Violation>): void {
    this.denied = true;
    (this.#denials ??= []).push({ status, hint: violation.hint });
    this.report({ actions: ['Deny'], ...violation });
  }

  report(violation: Violation): void {
    (this.#violations ??= []).push(violation);
  }

  leaveOut(hook: HookDescription): void {
    (this.#leftOut ??= new Set()).add(hook);
  }

  trace(step: TraceStep): void {
    if (this.traced) (this.#trace ??= []).push(step);
  }

  /** Holds an effect back until the running step has ended without waiting, so that a replay cannot repeat it. */
  defer(effect: () => void): void {
    (this.#deferred ??= []).push(effect);
  }

  /** Deferred like an effect, but with no closure. A policy's bindings follow each other, and count as one. */
  countMatch(activity: HookActivity | undefined): void {
    if (this.round === 0 && activity !== this.#counted) this.#toCount = activity;
  }

  commit(): void {
    if (this.#toCount) {
      this.#toCount.evaluated++;
      this.#counted = this.#toCount;
      this.#toCount = undefined;
    }
    const effects = this.#deferred;
    if (!effects) return;
    this.#deferred = undefined;
    for (const effect of effects) effect();
  }

  discard(): void {
    this.#toCount = undefined;
    this.#deferred = undefined;
  }

  reinvocation(plugin: Plugin): Reinvocation {
    this.#reinvocations ??= new Map();
    let state = this.#reinvocations.get(plugin);
    if (!state) this.#reinvocations.set(plugin, (state = new Reinvocation()));
    return state;
  }

  shouldInvoke({ description }: Hook): boolean {
    return this.round === 0 || this.reinvocation(description.plugin).isDue(description);
  }

  invoked({ description }: Hook, match: Matched, object?: JsonObject): boolean {
    const changed = object !== undefined && this.mutate(description, undefined, match.request, object);
    const reinvocation = this.reinvocation(description.plugin);
    if (changed) reinvocation.requireAll();
    if (description.reinvocationPolicy === 'IfNeeded') reinvocation.add(description);
    return changed;
  }

  /** Takes `result`, which a hook made from `shown.object`, as the object. Returns whether that changes it. */
  mutate(hook: HookDescription, binding: string | undefined, shown: AdmissionRequest, result: JsonObject): boolean {
    const before = this.object;
    if (!before || jsonEqual(shown.object, result)) return false;
    const after = shown.object === before ? result : convertObject(result, this.request.kind);
    this.current = { ...this.request, object: after };
    this.stamp = ++lastStamp;
    if (this.traced) this.trace({ type: 'mutated', hook, binding, round: this.round, before, after });
    return true;
  }

  outcome(): Outcome {
    const original = this.request.object ?? null;
    return {
      allowed: !this.denied,
      status: this.#status(),
      violations: this.#violations ?? NONE,
      warnings: this.#warnings ? [...this.#warnings] : NONE,
      auditAnnotations: this.#annotations ?? NO_ANNOTATIONS,
      object: jsonEqual(original, this.object) ? original : this.object,
      leftOut: this.#leftOut ? [...this.#leftOut] : NONE,
      trace: this.#trace ?? NONE,
    };
  }

  #status(): Status | undefined {
    const denials = this.#denials;
    const first = denials?.[0]?.status;
    if (!first) return undefined;
    // A lone backend's own causes pass through unchanged, as they do through kube-apiserver.
    if (denials.length === 1 && first.details?.causes?.length) return { status: 'Failure', ...first };
    const causes: StatusCause[] = [];
    for (const { status, hint } of denials) {
      causes.push({ message: hint ? `${status.message} (${hint})` : status.message });
      for (const cause of status.details?.causes ?? []) causes.push(cause);
    }
    return { status: 'Failure', ...first, details: { ...first.details, causes } };
  }
}
