import { getOwn, isJsonObject, type Json, type JsonObject } from '@usher/json';
import { align, type Pair } from './align.ts';
import { escapeKey } from './pointer.ts';

export type PatchStep = { op: 'add' | 'replace'; path: string; value: Json } | { op: 'remove'; path: string };

/** A JSON Patch from `before` to `after` that touches only what differs. Parts that the two share are not read. */
export function diff(before: Json, after: Json): PatchStep[] {
  const differ = new Differ();
  differ.values(before, after, '');
  return differ.steps;
}

class Differ {
  readonly steps: PatchStep[] = [];
  #identities: Identities | undefined;

  values(before: Json, after: Json, path: string): void {
    if (before === after) return;
    if (Array.isArray(before) && Array.isArray(after)) this.#lists(before, after, path);
    else if (isJsonObject(before) && isJsonObject(after)) this.#objects(before, after, path);
    else this.steps.push({ op: 'replace', path, value: after });
  }

  #objects(before: JsonObject, after: JsonObject, path: string): void {
    for (const key of Object.keys(before)) {
      if (!Object.hasOwn(after, key)) this.steps.push({ op: 'remove', path: `${path}/${escapeKey(key)}` });
    }
    for (const key of Object.keys(after)) {
      const [old, value] = [getOwn(before, key), after[key]!];
      if (old === undefined) this.steps.push({ op: 'add', path: `${path}/${escapeKey(key)}`, value });
      else if (old !== value) this.values(old, value, `${path}/${escapeKey(key)}`);
    }
  }

  /** Works from the front, so the list is always a prefix of `after` and a suffix of `before`. */
  #lists(before: Json[], after: Json[], path: string): void {
    let [l, r] = [0, 0];
    const reach = (nextLeft: number, nextRight: number): void => {
      for (; l < nextLeft && r < nextRight; l++, r++) this.values(before[l]!, after[r]!, `${path}/${r}`);
      for (; l < nextLeft; l++) this.steps.push({ op: 'remove', path: `${path}/${r}` });
      for (; r < nextRight; r++) this.steps.push({ op: 'add', path: `${path}/${r}`, value: after[r]! });
    };
    for (const [left, right] of this.#counterparts(before, after)) {
      reach(left, right);
      reach(left + 1, right + 1);
    }
    reach(before.length, after.length);
  }

  /** Pairs the items that stayed equal and, between those, the ones that kept their name. */
  #counterparts(before: Json[], after: Json[]): Pair[] {
    // The usual change to a Kubernetes list edits items in place and adds some at one end, and needs no search.
    const added = after.length - before.length;
    const isKeptAt = (offset: number): boolean =>
      before.every((item, i) => item === after[offset + i] || sameName(item, after[offset + i]!));
    if (added >= 0 && isKeptAt(0)) return [];
    if (added > 0 && isKeptAt(added)) return before.map((_, i) => [i, added + i]);

    const identities = (this.#identities ??= new Identities());
    const equal = align(before.map(identities.of), after.map(identities.of));
    const pairs: Pair[] = [];
    let [l, r] = [0, 0];
    for (const [left, right] of [...equal, [before.length, after.length] as const]) {
      if (left > l && right > r) {
        const named = align(before.slice(l, left).map(nameOf), after.slice(r, right).map(nameOf));
        for (const [i, j] of named) pairs.push([l + i, r + j]);
      }
      if (left < before.length) pairs.push([left, right]);
      [l, r] = [left + 1, right + 1];
    }
    return pairs;
  }
}

function nameOf(item: Json): string | undefined {
  const name = isJsonObject(item) ? getOwn(item, 'name') : undefined;
  return typeof name === 'string' ? name : undefined;
}

function sameName(left: Json, right: Json): boolean {
  const name = nameOf(left);
  return name !== undefined && name === nameOf(right);
}

/** Numbers values so that equal ones get the same number. Each is read once, however deeply lists nest. */
class Identities {
  readonly #byValue = new Map<Json, number>();
  readonly #byShape = new Map<string, number>();

  readonly of = (value: Json): number => {
    let identity = this.#byValue.get(value);
    if (identity === undefined) {
      identity = typeof value === 'object' && value !== null ? this.#ofContainer(value) : this.#byValue.size;
      this.#byValue.set(value, identity);
    }
    return identity;
  };

  #ofContainer(container: JsonObject | Json[]): number {
    const shape = Array.isArray(container)
      ? `[${container.map(this.of).join()}`
      : Object.entries(container)
          .map(([key, value]) => `${this.of(key)}:${this.of(value)}`)
          .sort()
          .join();
    if (!this.#byShape.has(shape)) this.#byShape.set(shape, this.#byValue.size);
    return this.#byShape.get(shape)!;
  }
}
