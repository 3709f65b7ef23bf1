import { jsonEqual, type JsonObject } from '@usher/json';

/** Which `IfNeeded` hooks of one mutating stage run again in the second pass. A key names one invocation. */
export class Reinvocation {
  readonly #invoked = new Set<unknown>();
  readonly #due = new Set<unknown>();
  #output: JsonObject | null = null;

  add(key: unknown): void {
    this.#invoked.add(key);
  }

  isDue(key: unknown): boolean {
    return this.#due.has(key);
  }

  /** The object has changed, so every hook that has run so far saw an older one. */
  requireAll(): void {
    for (const key of this.#invoked) this.#due.add(key);
    this.#invoked.clear();
  }

  leave(object: JsonObject | null): void {
    this.#output = object;
  }

  enter(object: JsonObject | null): void {
    if (!jsonEqual(this.#output, object)) this.requireAll();
  }
}
