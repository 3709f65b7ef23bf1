import type { Json } from '@usher/json';
import { Linker } from './compile/linker.ts';
import { writeRules } from './compile/rules.ts';
import { RegoError, type Place } from './errors.ts';
import { metered, WORK_LIMIT } from './meter.ts';
import { planRules } from './plan/plan.ts';
import { refuseRecursion, stepsOf } from './plan/recursion.ts';
import type { NodeKind, RuleNode } from './plan/steps.ts';
import { buildTree } from './plan/tree.ts';
import { Context, type DocumentNode } from './runtime/context.ts';
import { SUPPORT } from './runtime/support.ts';
import type { Import, Module } from './syntax/ast.ts';
import { parseModule, type RegoVersion } from './syntax/parser.ts';
import { toJson } from './values/print.ts';
import { get, type Value } from './values/value.ts';

/** Of all of a program's sources. etcd stores no object much larger. */
export const MAX_SOURCE_LENGTH = 1024 * 1024;

/** Far above any real function, and far below what a JavaScript function may take. */
const MAX_ARITY = 100;

export interface CompileOptions {
  version: RegoVersion;
  /** A built-in that fails ends the evaluation, as with OPA's `--strict-builtin-errors`. */
  strictBuiltins?: boolean;
}

export interface Query {
  input?: Value;
  /** What lies under `data` beside the rules. Any object in it may be an `ObjectView`. */
  data?: Value;
  /** Milliseconds since 1970. Asked at most once, and only if the policy calls `time.now_ns`. */
  now(): number;
  workLimit?: number;
  /** Told how much work the evaluation took, however it ended. */
  onWork?: (units: number) => void;
}

/** A reference to `data`. A key that is not a constant string is undefined. */
export interface DataReference {
  at: Place;
  path: (string | undefined)[];
}

export interface Program {
  /** In the order of the sources. */
  readonly modules: readonly { at: Place; package: readonly string[]; imports: readonly Import[] }[];
  readonly dataReferences: readonly DataReference[];
  /** What is defined at a path under `data`. */
  kindAt(path: readonly string[]): NodeKind | undefined;
  /** The document at a path under `data`, with sets as sorted arrays. Throws a `RegoError`, or whatever a view throws. */
  evaluate(path: readonly string[], query: Query): Json | undefined;
  /** Prepares a query for the members of a set or the keys of an object. `read` gets them in no particular order. */
  keyReader<T>(path: readonly string[], read: (keys: readonly Value[]) => T): (query: Query) => T;
}

export type Compilation = { program: Program; errors?: never } | { program?: never; errors: RegoError[] };

function referencesOf(root: RuleNode): DataReference[] {
  return root
    .descendants()
    .flatMap(stepsOf)
    .flatMap((step) => {
      if (step.op !== 'lookup' || step.base !== 'data') return [];
      return {
        at: step.at,
        path: step.path.map((key) =>
          key.kind === 'constant' && typeof key.value === 'string' ? key.value : undefined,
        ),
      };
    });
}

/** Parses and checks the modules, and writes their code. */
export function link(
  sources: readonly string[],
  { version, strictBuiltins = false }: CompileOptions,
): { modules: Module[]; linker: Linker } | RegoError[] {
  if (sources.reduce((sum, { length }) => sum + length, 0) > MAX_SOURCE_LENGTH) {
    return [new RegoError('rego_parse_error', `the program is longer than ${MAX_SOURCE_LENGTH} characters`)];
  }
  try {
    return metered(WORK_LIMIT, () => {
      const modules = sources.map((text, source) => parseModule(text, source, version));
      const wide = modules.flatMap(({ rules }) => rules).find(({ args }) => args.length > MAX_ARITY);
      if (wide)
        return [new RegoError('rego_compile_error', `a function takes at most ${MAX_ARITY} arguments`, wide.at)];
      const root = buildTree(modules);
      const errors = planRules(root, modules, version);
      if (errors.length > 0) return errors;
      refuseRecursion(root);
      const linker = new Linker(root, strictBuiltins);
      writeRules(linker);
      return { modules, linker };
    });
  } catch (thrown) {
    if (!(thrown instanceof RegoError)) throw thrown;
    return [
      thrown.code === 'eval_cancel_error' ? new RegoError('rego_compile_error', 'the program is too complex') : thrown,
    ];
  }
}

export function compileRego(sources: readonly string[], options: CompileOptions): Compilation {
  const linked = link(sources, options);
  if (Array.isArray(linked)) return { errors: linked };
  const { root, code } = linked.linker;
  const document = linked.linker.document(root);
  code.run();
  // The program keeps neither the syntax nor the steps.
  const kinds = new Map(root.descendants().map(({ path, kind }) => [JSON.stringify(path), kind]));
  const modules = linked.modules.map(({ rules: _rules, ...header }) => header);
  return { program: { modules, dataReferences: referencesOf(root), ...evaluatorOf(document, kinds) } };
}

function evaluatorOf(
  root: DocumentNode,
  kinds: Map<string, NodeKind>,
): Pick<Program, 'kindAt' | 'evaluate' | 'keyReader'> {
  function reader<T>(path: readonly string[], read: (value: Value | undefined) => T): (query: Query) => T {
    const rule = path.reduce<DocumentNode | undefined>((node, key) => node?.children.get(key), root)?.evaluate;
    const [top = ''] = path;
    const valueIn = (context: Context): Value | undefined =>
      // Data at the rule's path would count in its place.
      rule && get(context.data, top) === undefined
        ? rule(context)
        : path.reduce(get, context.document(root, context.data));

    return (query) => {
      let instant: bigint | undefined;
      const now = (): bigint => (instant ??= BigInt(Math.floor(query.now())) * 1_000_000n);
      const work = (): T => read(valueIn(new Context(query.input, query.data, now)));
      return metered(query.workLimit ?? WORK_LIMIT, work, query.onWork);
    };
  }
  return {
    kindAt: (path) => kinds.get(JSON.stringify(path)),
    evaluate: (path, query) => reader(path, (value) => (value === undefined ? undefined : toJson(value)))(query),
    keyReader: (path, read) => reader(path, (value) => read(SUPPORT.keysToVisit(value ?? null, false))),
  };
}
