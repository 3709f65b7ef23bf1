// What a name means: a declared variable, a rule or an import, or else a variable that needs no declaration.
import { RegoError, type Place } from '../errors.ts';
import type { Module, Term } from '../syntax/ast.ts';
import type { Variable } from './steps.ts';

/** Each name's path, from `input` or `data`. */
export type Globals = ReadonlyMap<string, readonly string[]>;

/** `siblings` are the modules of its package, itself included. */
export function globalsOf(module: Module, siblings: readonly Module[]): Globals {
  const globals = new Map([
    ['input', ['input']],
    ['data', ['data']],
  ]);
  for (const { name } of siblings.flatMap(({ rules }) => rules)) globals.set(name, ['data', ...module.package, name]);
  for (const { alias, path } of module.imports) if (path[0] === 'data' || path[0] === 'input') globals.set(alias, path);
  return globals;
}

export class Scope {
  private readonly declared = new Map<string, Variable>();
  private readonly referenced = new Set<string>();
  /** One for each name in a rule. Which body it belongs to is settled when the steps are ordered. */
  private readonly implicit: Map<string, Variable>;

  constructor(
    readonly globals: Globals,
    private readonly parent?: Scope,
  ) {
    this.implicit = parent?.implicit ?? new Map<string, Variable>();
  }

  nested(): Scope {
    return new Scope(this.globals, this);
  }

  declaration(name: string): Variable | undefined {
    return this.declared.get(name) ?? this.parent?.declaration(name);
  }

  resolve(name: string, at: Place): Variable | readonly string[] {
    if (name === '_') return { kind: 'variable', at, name };
    const known = this.declaration(name) ?? this.globals.get(name);
    if (known) return known;
    this.referenced.add(name);
    if (!this.implicit.has(name)) this.implicit.set(name, { kind: 'variable', at, name });
    return this.implicit.get(name) as Variable;
  }

  /** Declares the names in patterns. One may repeat among them, as in `[x, x]`. */
  declare(patterns: readonly Term[]): void {
    for (const [name, at] of new Map(patterns.flatMap(namesToBind))) {
      const before = this.declared.has(name) ? 'assigned' : this.referenced.has(name) && 'referenced';
      if (before) throw new RegoError('rego_compile_error', `var ${name} ${before} above`, at);
      this.declared.set(name, { kind: 'variable', at, name });
    }
  }
}

function namesToBind(term: Term): [string, Place][] {
  if (term.kind === 'name') return term.name === '_' ? [] : [[term.name, term.at]];
  if (term.kind !== 'collection' || term.type === 'set') return [];
  return term.items.filter((_, index) => term.type === 'array' || index % 2 === 1).flatMap(namesToBind);
}
