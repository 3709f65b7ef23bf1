// Results that last as long as something else needs them, so that a reload redoes only what it has changed.

/** One result for each object, which must not change. */
export function perObject<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    let value = made.get(key);
    if (value === undefined) made.set(key, (value = make(key)));
    return value;
  };
}

export function remembered<Key, Value>(known: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!known.has(key)) known.set(key, make());
  return known.get(key) as Value;
}

/** Objects by their keys, each for as long as anything else holds it. */
export class Interned<Value extends object> {
  readonly #references = new Map<string, WeakRef<Value>>();
  #sweepAt = 1024;

  obtain(key: string, make: () => Value): Value {
    return this.find(key) ?? this.keep(key, make());
  }

  find(key: string): Value | undefined {
    return this.#references.get(key)?.deref();
  }

  keep(key: string, value: Value): Value {
    this.#references.set(key, new WeakRef(value));
    if (this.#references.size >= this.#sweepAt) this.#sweep();
    return value;
  }

  #sweep(): void {
    for (const [key, reference] of this.#references) if (!reference.deref()) this.#references.delete(key);
    this.#sweepAt = Math.max(1024, 2 * this.#references.size);
  }
}

/**
 * `{ ...base, ...more }` for Usher's own objects, of which there are thousands. In Node 20 a literal that starts with
 * a spread and then adds a key gets a hidden class of its own each time, which makes every later read of it slow.
 */
export function extended<Base extends object, More extends object>(
  base: Base,
  more: More,
): Omit<Base, keyof More> & More {
  return Object.assign({}, base, more);
}

/**
 * The one copy that V8 keeps of a property's name, which it compares by address. A slice of a source would be read
 * through its parent each time. The object has no prototype, so that no hidden class is made for the name.
 */
export function asPropertyName(text: string): string {
  const holder = Object.create(null) as Record<string, true>;
  holder[text] = true;
  return Object.keys(holder)[0] as string;
}
