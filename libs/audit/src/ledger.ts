import { contentOf, digestOf, type Content, type Finding, type Result, type Scope } from './report.ts';
import type { Target } from './targets.ts';

/** What the policies of one version make of a stored object. */
export interface Verdict {
  findings: Finding[];
  /** It lies in a namespace that the registration exempts. */
  exempt?: boolean;
  /** The shadow candidate finds a fault in it that the live version does not. */
  newlyFails?: boolean;
}

/** A verdict without its words, and so one that many objects share. */
export interface Outcome {
  readonly results: readonly (readonly [policy: string, result: Result])[];
  readonly exempt: boolean;
  readonly newlyFails: boolean;
}

/** All that is remembered of an object. */
export interface Entry {
  readonly target: Target;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly outcome: Outcome;
  /** Of the report that it should have. Undefined when it should have none. */
  readonly digest: string | undefined;
  /** The value of `Ledger.clock` when it was judged. */
  readonly judgedAt: number;
}

export interface Example extends Scope {
  result: Result;
  message?: string | undefined;
}

const EXAMPLES_OF_A_POLICY = 5;
const EXAMPLE_LENGTH = 300;
/** Forgetting them only ends some sharing. */
const MAX_SHARED_OUTCOMES = 2000;

/** The index of judged objects, by uid. An object that no policy applies to is not in it. */
export class Ledger {
  readonly #entries = new Map<string, Entry>();
  readonly #outcomes = new Map<string, Outcome>();
  readonly #examples = new Map<string, Map<string, Example>>();
  #clock = 0;

  get entries(): ReadonlyMap<string, Entry> {
    return this.#entries;
  }

  /** Goes up with every change. */
  get clock(): number {
    return this.#clock;
  }

  examplesOf(policy: string): Example[] {
    return [...(this.#examples.get(policy)?.values() ?? [])];
  }

  /** Gives what the object's report should say, if it should have one. */
  record(target: Target, scope: Scope, verdict: Verdict): Content | undefined {
    const { uid, namespace, name } = scope;
    const { findings, newlyFails } = verdict;
    this.delete(uid);
    if (!findings.length && !newlyFails) return undefined;
    const content = findings.length ? contentOf(scope, findings) : undefined;
    const [outcome, digest] = [this.#shared(verdict), content && digestOf(content)];
    this.#entries.set(uid, { target, namespace, name, outcome, digest, judgedAt: ++this.#clock });
    for (const { policy, result, message } of content?.results ?? []) {
      if (result === 'pass' || result === 'skip') break;
      const examples = this.#examples.get(policy) ?? new Map<string, Example>();
      if (examples.size === EXAMPLES_OF_A_POLICY || examples.has(uid)) continue;
      this.#examples.set(policy, examples.set(uid, { ...scope, result, message: message?.slice(0, EXAMPLE_LENGTH) }));
    }
    return content;
  }

  delete(uid: string): void {
    const entry = this.#entries.get(uid);
    if (!entry) return;
    for (const [policy] of entry.outcome.results) {
      const examples = this.#examples.get(policy);
      if (examples?.delete(uid) && !examples.size) this.#examples.delete(policy);
    }
    this.#entries.delete(uid);
    this.#clock++;
  }

  #shared({ findings, exempt = false, newlyFails = false }: Verdict): Outcome {
    const outcome: Outcome = { results: findings.map(({ policy, result }) => [policy, result]), exempt, newlyFails };
    const key = JSON.stringify(outcome);
    if (this.#outcomes.size === MAX_SHARED_OUTCOMES) this.#outcomes.clear();
    if (!this.#outcomes.has(key)) this.#outcomes.set(key, outcome);
    return this.#outcomes.get(key) as Outcome;
  }
}
