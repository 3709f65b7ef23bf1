import type { Status, StatusCause } from '@usher/api';
import { extended } from '@usher/basics';
import type { Decision, Failure, HookDecision, TraceStep, Violation } from './decision.ts';
import { fullName, type HookDescription } from './hooks.ts';

/** The stage in which a failure happened, as far as the answer needs it. */
export interface Speaker {
  answer?(denials: readonly Failure[]): Status;
}

interface Entry {
  readonly failure: Failure;
  readonly speaker: Speaker | undefined;
}

const NONE: readonly never[] = Object.freeze([]);
const NO_ANNOTATIONS: ReadonlyMap<string, string> = new Map();

export const denies = ({ actions }: Violation): boolean => actions.includes('Deny');

/** What the hooks made of one request, and the decision that follows. Most requests need none of its collections. */
export class Ledger {
  denied = false;
  hasExcuses = false;

  readonly #passes: HookDecision[] = [];
  #lastPass: HookDecision | undefined;
  /** What is neither a pass nor a failure: an ignored error, a mutation, a webhook that was left out. */
  #notes: HookDecision[] | undefined;
  #entries: Entry[] | undefined;
  /** A failure stands in these lists for its own warning and annotation, which keeps their order. */
  #warnings: (string | Failure)[] | undefined;
  #annotations: (readonly [string, string] | Failure)[] | undefined;
  #trace: TraceStep[] | undefined;

  /** A hook's bindings follow each other, and count as one. */
  ran(pass: HookDecision): void {
    if (this.#lastPass !== pass) this.#passes.push((this.#lastPass = pass));
  }

  note(decision: HookDecision): void {
    (this.#notes ??= []).push(decision);
    this.hasExcuses ||= decision.exception !== undefined;
  }

  fail(failure: Failure, speaker: Speaker | undefined): void {
    (this.#entries ??= []).push({ failure, speaker });
    this.denied ||= denies(failure);
    if (failure.warning) (this.#warnings ??= []).push(failure);
    if (failure.annotation) (this.#annotations ??= []).push(failure);
  }

  get failures(): readonly Failure[] {
    return this.#entries?.map(({ failure }) => failure) ?? NONE;
  }

  /** Puts milder failures in the place of these. */
  replace(failures: readonly Failure[], milder: (failure: Failure) => Failure): void {
    const replaced = new Set<unknown>(failures);
    const kept = (each: unknown): boolean => !replaced.has(each);
    this.#entries = this.#entries?.filter(({ failure }) => kept(failure));
    this.#warnings = this.#warnings?.filter(kept);
    this.#annotations = this.#annotations?.filter(kept);
    this.denied = this.failures.some(denies);
    for (const failure of failures) this.fail(milder(failure), undefined);
  }

  /** Takes over what the hooks made of another request, but for the failures that they have already stated here. */
  adopt(other: Ledger, reword: (failure: Failure) => Failure): void {
    const keyOf = ({ hook, binding, message }: Failure | HookDecision): string =>
      JSON.stringify([fullName(hook), binding, message]);
    const stated = new Set(this.failures.map(keyOf));
    const known = new Set(this.#passes);
    for (const pass of other.#passes) if (!known.has(pass)) this.#passes.push(pass);
    const noted = new Set(this.#notes?.map(keyOf));
    for (const note of other.#notes ?? NONE) if (!note.exception || !noted.has(keyOf(note))) this.note(note);
    for (const warning of other.#warnings ?? NONE) if (typeof warning === 'string') this.warn(warning);
    for (const { failure, speaker } of other.#entries ?? NONE) {
      if (stated.has(keyOf(failure))) continue;
      const status = denies(failure) ? (speaker?.answer?.([failure]) ?? ownStatus(failure)) : undefined;
      this.fail(reword({ ...failure, status }), undefined);
    }
  }

  warn(text: string): void {
    if (text) (this.#warnings ??= []).push(text);
  }

  annotate(key: string, value: string): void {
    (this.#annotations ??= []).push([key, value]);
  }

  trace(step: TraceStep): void {
    (this.#trace ??= []).push(step);
  }

  decide(object: Decision['object']): Decision {
    const entries = this.#entries ?? NONE;
    const notes = this.#notes ?? NONE;
    return {
      allowed: !this.denied,
      hooks: entries === notes ? this.#passes : hookDecisions(this.#passes, notes, entries),
      status: this.denied ? statusOf(entries.filter(({ failure }) => denies(failure))) : undefined,
      violations: entries === NONE ? NONE : entries.map(({ failure }) => violationOf(failure)),
      warnings: this.#warnings ? [...new Set(this.#warnings.map(warningOf))] : NONE,
      auditAnnotations: this.#annotations ? firstValues(this.#annotations) : NO_ANNOTATIONS,
      object,
      leftOut: notes === NONE ? NONE : [...new Set(notes.filter(isLeftOut).map(({ hook }) => hook as HookDescription))],
      trace: this.#trace ?? NONE,
    };
  }
}

const ownStatus = ({ status, message }: Failure): Status => status ?? { message };
const isLeftOut = ({ evaluation }: HookDecision): boolean => evaluation === 'skipped';
const warningOf = (each: string | Failure): string => (typeof each === 'string' ? each : (each.warning as string));

/** Written out, since a rest pattern costs several times as much. */
function violationOf(failure: Failure): Record<keyof Violation, unknown> & Violation {
  const { hook, binding, actions, cause, message, hint, expression, field, origin, ofPod, existing } = failure;
  return { hook, binding, actions, cause, message, hint, expression, field, origin, ofPod, existing };
}

function firstValues(all: readonly (readonly [string, string] | Failure)[]): Map<string, string> {
  const annotations = new Map<string, string>();
  for (const each of all) {
    const [key, value] = 'message' in each ? (each.annotation as [string, string]) : each;
    if (!annotations.has(key)) annotations.set(key, value);
  }
  return annotations;
}

function decisionOf({ hook, binding, actions, cause, message, properties }: Failure): HookDecision {
  const action = actions.includes('Deny') ? 'deny' : actions.includes('Warn') ? 'warn' : 'audit';
  return { hook, binding, evaluation: cause === 'error' ? 'error' : 'failed', action, message, properties };
}

function hookDecisions(
  ran: readonly HookDecision[],
  notes: readonly HookDecision[],
  entries: readonly Entry[],
): HookDecision[] {
  const eventful = [...notes];
  for (const { failure } of entries) eventful.push(decisionOf(failure));
  const spoken = new Set<HookDescription | undefined>();
  for (const { hook } of eventful) spoken.add(hook);
  for (const pass of ran) if (!spoken.has(pass.hook)) eventful.push(pass);
  return eventful;
}

/** The first denial, or its stage's joined answer, with every denial as a cause. */
function statusOf(denials: readonly Entry[]): Status {
  const { failure, speaker } = denials[0] as Entry;
  const first = speaker?.answer
    ? speaker.answer(denials.filter((each) => each.speaker === speaker).map((each) => each.failure))
    : ownStatus(failure);
  // A lone backend's own causes pass through unchanged, as they do through kube-apiserver.
  if (denials.length === 1 && first.details?.causes?.length) return { status: 'Failure', ...first };
  const causes: StatusCause[] = [];
  for (const { failure: each } of denials) {
    const { message, details } = ownStatus(each);
    causes.push({ message: each.hint ? `${message} (${each.hint})` : message });
    for (const cause of details?.causes ?? []) causes.push(cause);
  }
  return { status: 'Failure', ...first, details: extended(first.details ?? {}, { causes }) };
}
