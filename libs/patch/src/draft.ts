import { getOwn, setOwn, type Json, type JsonObject } from '@usher/json';
import { pointerKeys } from './pointer.ts';

export type Container = JsonObject | Json[];

/** A place in a document, which may not hold a value yet. */
export interface Slot {
  readonly parent: Container;
  readonly key: string;
  readonly depth: number;
}

export function isContainer(value: Json | undefined): value is Container {
  return typeof value === 'object' && value !== null;
}

/** A document under change. Each container is copied once, when first reached; the rest is shared with the original. */
export class Draft {
  root: Container;
  readonly #copies = new Set<Container>();

  constructor(original: Container) {
    this.root = original;
  }

  /** Finds a pointer's slot, whose parent may be changed in place. Undefined when there is no such parent. */
  open(pointer: string): Slot | undefined {
    const keys = pointerKeys(pointer);
    const last = keys.pop();
    if (last === undefined) return undefined;

    let parent = (this.root = this.#own(this.root));
    for (const key of keys) {
      const child = childOf(parent, key);
      if (!isContainer(child)) return undefined;
      const copy = this.#own(child);
      if (copy !== child) setChild(parent, key, copy);
      parent = copy;
    }
    return { parent, key: last, depth: keys.length + 1 };
  }

  #own(container: Container): Container {
    if (this.#copies.has(container)) return container;
    const copy = Array.isArray(container) ? [...container] : { ...container };
    this.#copies.add(copy);
    return copy;
  }
}

/** The position that a key names among `length` places, or why it names none. Negative ones count from the end. */
export function positionOf(key: string, length: number): number | string {
  if (!/^[+-]?\d+$/.test(key)) return `strconv.Atoi: parsing ${JSON.stringify(key)}: invalid syntax`;
  const index = Number(key);
  if (index >= length || index < -length) return `Unable to access invalid index: ${index}: invalid index referenced`;
  return index < 0 ? index + length : index;
}

export function childOf(parent: Container, key: string): Json | undefined {
  if (!Array.isArray(parent)) return getOwn(parent, key);
  const position = positionOf(key, parent.length);
  return typeof position === 'number' ? parent[position] : undefined;
}

/** Sets a key, or overwrites a list item that is known to exist. */
export function setChild(parent: Container, key: string, value: Json): void {
  if (Array.isArray(parent)) parent[positionOf(key, parent.length) as number] = value;
  else setOwn(parent, key, value);
}
