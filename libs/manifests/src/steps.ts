import { createPause } from '@usher/basics';

/** Work that yields wherever it may be paused, so that one body serves both a command and a busy server. */
export type Steps<T> = Generator<void, T, void>;

export function runAtOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Lets the event loop run between slices of a few milliseconds. */
export async function runInSlices<T>(steps: Steps<T>): Promise<T> {
  for (const pause = createPause(); ;) {
    const step = steps.next();
    if (step.done) return step.value;
    const turn = pause();
    if (turn) await turn;
  }
}
