import type { Parsed } from './parse-yaml.ts';

interface Entry {
  /** A copy, since a slice would keep its whole file in memory. */
  readonly text: string;
  readonly parsed: Parsed;
  lastLoad: number;
}

/** Documents by their text, from one load of some files to the next. An unchanged one keeps its value's identity. */
export class ParseCache {
  readonly #entries = new Map<boolean, Map<string, Entry>>([true, false].map((strict) => [strict, new Map()]));
  #load = 0;

  get(text: string, strict: boolean): Parsed | undefined {
    const entry = this.#entries.get(strict)?.get(text);
    if (entry) entry.lastLoad = this.#load;
    return entry?.parsed;
  }

  set(text: string, strict: boolean, parsed: Parsed): void {
    this.#entries.get(strict)?.set(text, { text, parsed, lastLoad: this.#load });
  }

  /** Forgets what the load that has just ended did not meet. */
  endLoad(): void {
    for (const entries of this.#entries.values()) {
      for (const { text, lastLoad } of entries.values()) if (lastLoad !== this.#load) entries.delete(text);
    }
    this.#load++;
  }
}
