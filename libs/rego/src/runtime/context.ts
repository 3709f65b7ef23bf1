// What generated code evaluates against: the input, the data, and what `with` has replaced.
import { ENTRY_WORK, spend } from '../meter.ts';
import { entriesOf, get, isObject, keysOf, objectOf, ObjectView, RegoSet, type Value } from '../values/value.ts';

export type Callable = (context: Context, ...args: Value[]) => Value | undefined;

/** A package, or a rule. */
export interface DocumentNode {
  children: ReadonlyMap<string, DocumentNode>;
  evaluate: Callable | undefined;
}

function replaceAt(document: Value | undefined, path: readonly string[], value: Value): Value {
  const [key, ...rest] = path;
  if (key === undefined) return value;
  return objectOf([
    ...(isObject(document) ? entriesOf(document) : []),
    [key, replaceAt(get(document, key), rest, value)],
  ]);
}

const NO_NODES: readonly DocumentNode[] = [];

export class Context {
  /** The value of each rule that has been evaluated, and of some calls. Generated code keeps them, by its own numbers. */
  readonly cache: unknown[] = [];

  constructor(
    readonly input: Value | undefined,
    readonly data: Value | undefined,
    readonly now: () => bigint,
    /** Nodes for which `data` holds a replacement. */
    readonly hidden: readonly DocumentNode[] = NO_NODES,
    readonly mocks?: ReadonlyMap<Callable, Callable>,
  ) {}

  withInput(path: readonly string[], value: Value): Context {
    return new Context(replaceAt(this.input, path, value), this.data, this.now, this.hidden, this.mocks);
  }

  withData(root: DocumentNode, path: readonly string[], value: Value): Context {
    const node = path.reduce<DocumentNode | undefined>((parent, key) => parent?.children.get(key), root);
    const hidden = node ? [...this.hidden, node] : this.hidden;
    return new Context(this.input, replaceAt(this.data, path, value), this.now, hidden, this.mocks);
  }

  /** Nothing is replaced within a replacement, so it can call the original. */
  withFunction(replaced: Callable, replacement: Callable): Context {
    spend(ENTRY_WORK * (1 + (this.mocks?.size ?? 0)));
    const mock: Callable = ({ input, data, now, hidden }, ...args) =>
      replacement(new Context(input, data, now, hidden), ...args);
    return new Context(this.input, this.data, this.now, this.hidden, new Map(this.mocks).set(replaced, mock));
  }

  /** The document at `node`, given the data that lie at the same path. */
  document(node: DocumentNode, base: Value | undefined): Value | undefined {
    if (this.hidden.includes(node)) return base;
    if (node.evaluate) return base === undefined ? node.evaluate(this) : base;
    return base === undefined || isObject(base) ? new PackageView(this, node, base ?? {}) : base;
  }
}

/** Evaluates only the rules that are asked for. */
class PackageView extends ObjectView {
  constructor(
    private readonly context: Context,
    private readonly node: DocumentNode,
    private readonly base: Parameters<typeof keysOf>[0],
  ) {
    super();
  }

  get(key: Value): Value | undefined {
    const child = this.node.children.get(key as string);
    const stored = get(this.base, key);
    return child ? this.context.document(child, stored) : stored;
  }

  keys(): readonly Value[] {
    return new RegoSet([...keysOf(this.base), ...this.node.children.keys()]).members.filter(
      (key) => this.get(key) !== undefined,
    );
  }
}
