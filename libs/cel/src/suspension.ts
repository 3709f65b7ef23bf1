/**
 * Thrown by a host function or a lazy variable whose answer needs I/O. No CEL operator absorbs it.
 * The host must remember the answer once `promise` resolves, so that the next run gets past this point.
 */
export class Suspension {
  constructor(readonly promise: Promise<unknown>) {}
}

/** Runs `run`, and again after each Suspension. The result is a promise only if something had to wait. */
export function settle<T>(run: () => T): T | Promise<T> {
  try {
    return run();
  } catch (thrown) {
    if (!(thrown instanceof Suspension)) throw thrown;
    return thrown.promise.then(() => settle(run));
  }
}
