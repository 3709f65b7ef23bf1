/** Gathers the objects of one `kubectl apply` into few swaps. */
const GATHER_MS = 50;
/** A busy kind may take no more than a tenth of the watcher's time, unless that would delay a change for too long. */
const REST_FACTOR = 10;
const MAX_REST_MS = 2000;

/** Turns a burst of a cluster's events into one call. */
export class Pacer {
  readonly #call: () => void;
  #timer: NodeJS.Timeout | undefined;
  #restMs = 0;
  #stopped = false;

  constructor(call: () => void) {
    this.#call = call;
  }

  schedule(): void {
    if (this.#stopped) return;
    const fire = (): void => {
      this.#timer = undefined;
      this.#call();
    };
    this.#timer ??= setTimeout(fire, Math.max(GATHER_MS, this.#restMs));
  }

  /** Runs the work that the events cause. The longer it takes, the longer the next call waits. */
  timed<Result>(work: () => Result): Result {
    const startedAt = performance.now();
    const result = work();
    this.#restMs = Math.min(REST_FACTOR * (performance.now() - startedAt), MAX_REST_MS);
    return result;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }
}
