/** Whatever reads or writes the ledger runs in turn. */
export interface Turns {
  take<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Gives the routine a turn, unless one is waiting already. */
  scheduleRoutine(): void;
  /** Resolves once every turn taken so far has ended. */
  idle(): Promise<unknown>;
}

/** `routine` must not reject. */
export function createTurns(routine: () => Promise<void>): Turns {
  let queue: Promise<unknown> = Promise.resolve();
  let isWaiting = false;

  function take<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = queue.then(work);
    queue = result.catch(() => undefined);
    return result;
  }

  return {
    take,
    scheduleRoutine() {
      if (isWaiting) return;
      isWaiting = true;
      void take(() => {
        isWaiting = false;
        return routine();
      });
    },
    idle: () => queue,
  };
}
