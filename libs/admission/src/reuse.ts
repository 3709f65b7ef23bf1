// Keeps what a dialect has compiled for a resource, so that an edit of one policy among thousands compiles one.
import type { Resource } from '@usher/manifests';

/** What `make` gave for this very resource before, if each of `needs` is the same as then, by identity. */
export type Reuse = <T>(resource: Resource, needs: readonly unknown[], make: () => Promise<T>) => T | Promise<T>;

export function createReuse(): Reuse {
  const made = new WeakMap<Resource, { needs: readonly unknown[]; value: unknown }>();
  return <T>(resource: Resource, needs: readonly unknown[], make: () => Promise<T>) => {
    const earlier = made.get(resource);
    if (earlier?.needs.length === needs.length && earlier.needs.every((each, index) => each === needs[index])) {
      return earlier.value as T;
    }
    return make().then((value) => {
      made.set(resource, { needs, value });
      return value;
    });
  };
}
