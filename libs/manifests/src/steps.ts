import { setImmediate } from 'node:timers/promises';

/** Work that yields wherever it may be paused, so that one body serves both a command and a busy server. */
export type Steps<T> = Generator<void, T, void>;

const SLICE_MS = 4;

export function runAtOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Lets the event loop run between slices of a few milliseconds. */
export async function runInSlices<T>(steps: Steps<T>): Promise<T> {
  for (let sliceStart = performance.now(); ;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - sliceStart < SLICE_MS) continue;
    await setImmediate();
    sliceStart = performance.now();
  }
}
