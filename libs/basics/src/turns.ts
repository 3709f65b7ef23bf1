// How short and long work share the thread. There is one line of each for the whole thread.
import type { MaybePromise } from './waiting.ts';

const short: (() => void)[] = [];
const waiting: (() => void)[] = [];

function runShort(): void {
  for (const work of short.splice(0)) work();
}

/** Runs `work` once the thread has read what its sockets hold, and before the next slice of any long work. */
export function afterReading(work: () => void): void {
  if (short.push(work) === 1) setImmediate(runShort);
}

function letOneGo(): void {
  // Short work may join the line, and must find it as it will be.
  const next = waiting.shift();
  if (waiting.length > 0) setImmediate(letOneGo);
  runShort();
  next?.();
}

/**
 * Long work waits here between its slices. Only one slice runs before the thread looks at its sockets again, so
 * short work waits for one slice however many long ones there are. `setImmediate` alone would run one of each.
 */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) setImmediate(letOneGo);
  });
}

/** At this length, slices add little to the latency of requests. */
const SLICE_MS = 4;

/**
 * For a reload, to call wherever it may pause. It gives a promise when a slice has run out. A reload does not stand in
 * the line of `nextTurn`, where costly requests could hold up the edit that ends them.
 */
export function createPause(): () => MaybePromise<void> {
  let sliceEnd = performance.now() + SLICE_MS;
  const resume = (resolve: () => void): void => {
    runShort();
    sliceEnd = performance.now() + SLICE_MS;
    resolve();
  };
  return () => (performance.now() < sliceEnd ? undefined : new Promise((resolve) => setImmediate(resume, resolve)));
}
