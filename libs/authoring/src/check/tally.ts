import { isError, type Problem } from '@usher/manifests';
import { leftOutNotes } from '../outside.ts';
import type { Conclusion, Result } from './result.ts';

/** Of problems, of warnings and of notes. More would help nobody, and memory must not grow with the input. */
const MOST_KEPT = 1000;

/** Hands each result on, and keeps what the end of a report needs. */
export class Tally {
  readonly summary = { allowed: 0, denied: 0, warned: 0, mutated: 0, errors: 0 };
  readonly #onResult: (result: Result) => void | Promise<void>;
  readonly #problems: Problem[] = [];
  readonly #warnings: Problem[] = [];
  readonly #notes = new Set<string>();
  readonly #leftOut = new Set<string>();
  readonly #needRegistries = new Set<string>();
  #pods = 0;
  #omitted = 0;

  constructor(onResult: (result: Result) => void | Promise<void>) {
    this.#onResult = onResult;
  }

  async add(results: readonly Result[]): Promise<void> {
    const { summary } = this;
    for (const result of results) {
      summary[result.allowed ? 'allowed' : 'denied']++;
      if (result.warnings.length) summary.warned++;
      if (result.mutations.length) summary.mutated++;
      if (result.pod) this.#pods++;
      for (const name of result.leftOut) this.#leftOut.add(name);
      for (const name of result.needRegistries ?? []) this.#needRegistries.add(name);
      await this.#onResult(result);
    }
  }

  problem(problem: Problem): void {
    if (isError(problem)) this.summary.errors++;
    const kept = isError(problem) ? this.#problems : this.#warnings;
    // The copy lets go of the text that its strings were cut from.
    if (kept.length < MOST_KEPT) kept.push(structuredClone(problem));
    else this.#omitted++;
  }

  note(text: string): void {
    if (this.#notes.size < MOST_KEPT) this.#notes.add(text);
    else this.#omitted++;
  }

  conclude(assumptions: readonly string[]): Conclusion {
    const notes = [...this.#notes];
    if (this.#omitted) notes.push(`${this.#omitted} more errors, warnings or notes are not shown`);
    notes.push(...leftOutNotes([...this.#leftOut], [...this.#needRegistries]));
    const { summary } = this;
    return {
      summary,
      pods: this.#pods,
      problems: this.#problems,
      warnings: this.#warnings,
      notes: [...notes, ...assumptions],
    };
  }
}
