import { compileSelector, requirementsOf } from '@usher/api';
import type { Collection, KubeObject, ObjectSelection, ServedKind } from '@usher/api';
import { getOwn } from '@usher/json';

/** A label's index is built by the first list that selects by it. Requests may choose the keys, so they are bounded. */
const MAX_INDEXED_LABELS = 8;

type LabelIndex = Map<string, Set<KubeObject>>;

/** The objects of one kind, indexed by namespace and name, and by the labels that lists select by. */
export class Store {
  readonly #objects = new Map<string, Map<string, KubeObject>>();
  readonly #labels = new Map<string, LabelIndex>();
  #collection: Collection | undefined;
  #size = 0;

  constructor(readonly served: ServedKind) {}

  get size(): number {
    return this.#size;
  }

  get collection(): Collection {
    return (this.#collection ??= { ...this.served, objects: this.#objects });
  }

  get(name: string, namespace = ''): KubeObject | undefined {
    return this.#objects.get(this.served.namespaced ? namespace : '')?.get(name);
  }

  list({ namespace, labels }: ObjectSelection = {}): KubeObject[] {
    const matches = compileSelector(labels);
    const inScope = namespace ? (this.#objects.get(namespace) ?? new Map<string, KubeObject>()) : undefined;
    const labelled = this.#labelled(labels);
    const candidates =
      labelled && labelled.size < (inScope ?? this).size ? labelled : (inScope?.values() ?? this.#all());
    return [...candidates]
      .filter(({ metadata }) => (!namespace || metadata.namespace === namespace) && matches(metadata.labels))
      .sort(inApiOrder);
  }

  /** Gives the object that it replaces. */
  set(object: KubeObject): KubeObject | undefined {
    const { name, namespace = '' } = object.metadata;
    const names = this.#objects.get(namespace) ?? new Map<string, KubeObject>();
    const replaced = names.get(name);
    if (replaced) this.#unindex(replaced);
    else this.#size++;
    this.#objects.set(namespace, names.set(name, object));
    for (const [key, index] of this.#labels) addTo(index, key, object);
    this.#collection = undefined;
    return replaced;
  }

  /** Gives the object that it removes. */
  delete(name: string, namespace = ''): KubeObject | undefined {
    const names = this.#objects.get(namespace);
    const removed = names?.get(name);
    if (!names || !removed) return undefined;
    names.delete(name);
    if (!names.size) this.#objects.delete(namespace);
    this.#unindex(removed);
    this.#size--;
    this.#collection = undefined;
    return removed;
  }

  *#all(): Iterable<KubeObject> {
    for (const names of this.#objects.values()) yield* names.values();
  }

  /** A superset of what `labels` selects, if it asks for one value of some label. */
  #labelled(labels: ObjectSelection['labels']): ReadonlySet<KubeObject> | undefined {
    let smallest: ReadonlySet<KubeObject> | undefined;
    for (const { key, operator, values = [] } of requirementsOf(labels)) {
      const index = operator === 'In' && values.length === 1 ? this.#indexOf(key) : undefined;
      const found = index && (index.get(values[0] as string) ?? new Set<KubeObject>());
      if (found && found.size < (smallest?.size ?? Infinity)) smallest = found;
    }
    return smallest;
  }

  #indexOf(key: string): LabelIndex | undefined {
    if (!this.#labels.has(key) && this.#labels.size < MAX_INDEXED_LABELS) {
      const index: LabelIndex = new Map();
      for (const object of this.#all()) addTo(index, key, object);
      this.#labels.set(key, index);
    }
    return this.#labels.get(key);
  }

  #unindex(object: KubeObject): void {
    for (const [key, index] of this.#labels) {
      const value = labelOf(object, key);
      if (value === undefined) continue;
      const objects = index.get(value);
      objects?.delete(object);
      if (!objects?.size) index.delete(value);
    }
  }
}

function labelOf({ metadata }: KubeObject, key: string): string | undefined {
  return getOwn(metadata.labels ?? {}, key);
}

function addTo(index: LabelIndex, key: string, object: KubeObject): void {
  const value = labelOf(object, key);
  if (value !== undefined) index.set(value, (index.get(value) ?? new Set<KubeObject>()).add(object));
}

/** The order of etcd's keys, in which a slash follows the namespace. */
export function inApiOrder({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  const [left, right] = a.namespace === b.namespace ? [a.name, b.name] : [`${a.namespace}/`, `${b.namespace}/`];
  return left < right ? -1 : Number(left > right);
}
