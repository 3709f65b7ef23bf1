import { abortable } from '@usher/basics';

/** Work by key, oldest first, for one taker. A key waits once, with its latest value. */
export class Queue<Key, Value = void> {
  #urgent = new Map<Key, Value>();
  #others = new Map<Key, Value>();
  // Kept between takes: a fresh iterator would step over every deleted entry again.
  #cursors = new WeakMap<Map<Key, Value>, Iterator<[Key, Value]>>();
  #wake: (() => void) | undefined;

  get size(): number {
    return this.#urgent.size + this.#others.size;
  }

  add(key: Key, value: Value, urgent = false): void {
    if (urgent) this.#others.delete(key);
    (urgent || this.#urgent.has(key) ? this.#urgent : this.#others).set(key, value);
    this.#wake?.();
  }

  /** Rejects when `signal` aborts. */
  async take(signal: AbortSignal): Promise<[Key, Value]> {
    signal.throwIfAborted();
    while (!this.size) await abortable(new Promise<void>((resolve) => (this.#wake = resolve)), signal);
    const waiting = this.#urgent.size ? this.#urgent : this.#others;
    const cursor = this.#cursors.get(waiting) ?? waiting.entries();
    this.#cursors.set(waiting, cursor);
    const next = cursor.next().value as [Key, Value];
    waiting.delete(next[0]);
    return next;
  }
}
