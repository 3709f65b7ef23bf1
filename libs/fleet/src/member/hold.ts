import { HOLD_MS } from '../timing.ts';

/** An evaluator's promise not to use its lease until the entry has moved on. */
export class Hold {
  /** `queueing` expects the commit at any moment. `overdue` has stopped waiting for it, but keeps the promise. */
  state: 'none' | 'queueing' | 'overdue' = 'none';

  readonly #onOverdue: () => void;
  readonly #onQueueEnd: (seconds: number) => void;
  /** The serial of the entry that began it. Any later entry ends it. */
  #serial = 0;
  #since = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(onOverdue: () => void, onQueueEnd: (seconds: number) => void) {
    this.#onOverdue = onOverdue;
    this.#onQueueEnd = onQueueEnd;
  }

  begin(serial: number): void {
    if (serial <= this.#serial) return;
    this.#become('queueing');
    this.#serial = serial;
    this.#since = performance.now();
    this.#timer = setTimeout(() => {
      this.#become('overdue');
      this.#onOverdue();
    }, HOLD_MS);
  }

  endBy(serial: number): void {
    if (serial > this.#serial) this.#become('none');
  }

  #become(state: Hold['state']): void {
    clearTimeout(this.#timer);
    if (this.state === 'queueing') this.#onQueueEnd((performance.now() - this.#since) / 1000);
    this.state = state;
  }
}
