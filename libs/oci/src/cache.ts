import { abortable } from '@usher/basics';
import { canonicalJson, stringifyJson, type Json } from '@usher/json';
import { LRUCache } from 'lru-cache';
import { createHash } from 'node:crypto';
import { MIB } from './http.ts';

const MAX_ENTRIES = 10_000;
const MAX_BYTES = 64 * MIB;

export interface Kept<T> {
  answer: T;
  /** How much longer it holds. With 0 it is not kept at all. */
  keepMs: number;
}

/** Answers by what was asked. Those who ask the same at once share one piece of work, and a failure is never kept. */
export class AnswerCache {
  readonly #running = new Map<string, Promise<Kept<unknown>>>();
  readonly #kept = new LRUCache<string, Kept<unknown>>({
    max: MAX_ENTRIES,
    maxSize: MAX_BYTES,
    sizeCalculation: ({ answer }) => stringifyJson(answer).length,
  });

  /** Once `signal` aborts, work that is still running may be stuck, so those who ask later begin their own. */
  get<T>(question: unknown, signal: AbortSignal, work: () => Promise<Kept<T>>): Promise<Kept<T>> {
    // Hashed, since a question may hold a whole trusted root.
    const key = createHash('sha256')
      .update(canonicalJson(question as Json))
      .digest('base64');
    const kept = this.#kept.get(key) as Kept<T> | undefined;
    if (kept) return Promise.resolve({ answer: kept.answer, keepMs: Math.floor(this.#kept.getRemainingTTL(key)) });

    const running = (this.#running.get(key) as Promise<Kept<T>> | undefined) ?? this.#keep(key, work());
    this.#running.set(key, running);
    const leave = (): void => void (this.#running.get(key) === running && this.#running.delete(key));
    return abortable(running, signal).finally(leave);
  }

  async #keep<T>(key: string, work: Promise<Kept<T>>): Promise<Kept<T>> {
    const result = await work;
    if (result.keepMs > 0) this.#kept.set(key, result, { ttl: result.keepMs });
    return result;
  }
}
