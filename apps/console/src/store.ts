import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that any component can follow. */
export interface Store<Value> {
  get(): Value;
  set(value: Value): void;
  use(): Value;
}

export function createStore<Value>(value: Value): Store<Value> {
  const listeners = new Set<(value: Value) => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    use() {
      const [, listener] = useState(value);
      useLayoutEffect(() => (listeners.add(listener), () => void listeners.delete(listener)), []);
      return value;
    },
  };
}

/** Milliseconds since 1970, once a second. */
export const clock: Store<number> = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 1000);
