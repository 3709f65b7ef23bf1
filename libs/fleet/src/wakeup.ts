/** Lets any number of loops sleep until something that they look at has changed. */
export interface Wakeup {
  next(): Promise<void>;
  wake(): void;
}

export function createWakeup(): Wakeup {
  let pending: Promise<void> | undefined;
  let release: (() => void) | undefined;
  return {
    next: () => (pending ??= new Promise((resolve) => (release = resolve))),
    wake() {
      release?.();
      pending = release = undefined;
    },
  };
}
