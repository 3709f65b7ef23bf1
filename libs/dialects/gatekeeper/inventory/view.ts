// `data.inventory`, read straight from the inventory's indexes. As in OPA's store, no level of it is ever empty.
import type { KubeObject, ObjectIndex } from '@usher/api';
import { ObjectView, type Value } from '@usher/rego';
import type { SyncedKind } from '../types.ts';

export interface Shelf extends SyncedKind {
  readonly objects: ObjectIndex;
}

type IsHidden = (namespace: string) => boolean;

class NamesView extends ObjectView {
  constructor(
    private readonly names: ReadonlyMap<string, KubeObject>,
    private readonly isHidden?: IsHidden,
  ) {
    super();
  }

  get(name: Value): Value | undefined {
    const found = this.names.get(name as string);
    return found && this.isHidden?.(name as string) ? undefined : found;
  }

  keys(): Value[] {
    const { names, isHidden } = this;
    return isHidden ? [...names.keys()].filter((name) => !isHidden(name)) : [...names.keys()];
  }
}

/** The shelves that have something in one namespace, by apiVersion and then by kind. */
class ShelvesView extends ObjectView {
  constructor(
    private readonly shelves: readonly Shelf[],
    private readonly level: keyof SyncedKind,
    private readonly namespace: string,
    private readonly isHidden: IsHidden,
  ) {
    super();
  }

  get(key: Value): Value | undefined {
    const { level, namespace, isHidden } = this;
    const shelves = this.shelves.filter((shelf) => shelf[level] === key);
    const [first] = shelves;
    if (!first) return undefined;
    if (level === 'apiVersion') return new ShelvesView(shelves, 'kind', namespace, isHidden);
    const holdsNamespaces = first.kind === 'Namespace' && first.apiVersion === 'v1';
    return new NamesView(first.objects.get(namespace) ?? new Map(), holdsNamespaces ? isHidden : undefined);
  }

  keys(): Value[] {
    return [...new Set(this.shelves.map((shelf) => shelf[this.level]))];
  }
}

function viewOf(all: readonly Shelf[], namespace: string, isHidden: IsHidden): Value | undefined {
  const shelves = all.filter(({ objects }) => objects.has(namespace));
  return shelves.length > 0 ? new ShelvesView(shelves, 'apiVersion', namespace, isHidden) : undefined;
}

class NamespacesView extends ObjectView {
  constructor(
    private readonly shelves: readonly Shelf[],
    private readonly isHidden: IsHidden,
  ) {
    super();
  }

  get(name: Value): Value | undefined {
    return typeof name === 'string' && name && !this.isHidden(name)
      ? viewOf(this.shelves, name, this.isHidden)
      : undefined;
  }

  keys(): Value[] {
    const names = new Set(this.shelves.flatMap(({ objects }) => [...objects.keys()]));
    return [...names].filter((name) => name && !this.isHidden(name));
  }
}

/** It asks for the shelves only once a rule gets as far as reading it. */
export class InventoryView extends ObjectView {
  private shelves: readonly Shelf[] | undefined;

  constructor(
    private readonly fetch: () => readonly Shelf[],
    private readonly isHidden: IsHidden,
  ) {
    super();
  }

  get(scope: Value): Value | undefined {
    const shelves = (this.shelves ??= this.fetch());
    if (scope === 'cluster') return viewOf(shelves, '', this.isHidden);
    const namespaced = shelves.filter(({ objects }) => objects.size > Number(objects.has('')));
    return scope === 'namespace' && namespaced.length > 0 ? new NamespacesView(namespaced, this.isHidden) : undefined;
  }

  keys(): Value[] {
    return ['cluster', 'namespace'].filter((scope) => this.get(scope));
  }
}
