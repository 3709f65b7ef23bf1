import { getOwn } from '@usher/json';
import { overloadsOf, type Environment } from '../environment.ts';
import type { IssueList } from '../issues.ts';
import { WELL_KNOWN_MESSAGES } from '../library/messages.ts';
import type { Overload } from '../library/overload.ts';
import { dottedName } from '../syntax/ast.ts';
import type { Call, Comprehension, Identifier, Item, Node, Select, StructLiteral } from '../syntax/ast.ts';
import { errorType, sameType, types, type Type } from '../types.ts';
import { typeNameOf, TypeValue } from '../values.ts';
import { namedType, shownType, typeMismatch } from './names.ts';
import { isDynamic, isOptionalType, mostGeneral, Unifier } from './unifier.ts';

/** For each variable that an expression names: the fields that it selects, or undefined if it uses it whole. */
export type Reads = Map<string, Set<string> | undefined>;

/** Gives every node its type, and resolves names and overloads, by cel-go's rules. */
export function check(root: Node, environment: Environment, issues: IssueList): Reads {
  const checker = new Checker(environment, issues, new Unifier(issues, root.end));
  checker.check(root);
  for (const node of checker.checked) node.type = checker.unifier.resolve(node.type as Type, true);
  return checker.reads;
}

class Checker {
  readonly checked: Node[] = [];
  readonly reads: Reads = new Map();
  private readonly scope: Identifier[] = [];

  constructor(
    private readonly environment: Environment,
    private readonly issues: IssueList,
    readonly unifier: Unifier,
  ) {}

  /** `field` is the one that the parent selects from this node. */
  check(node: Node, field?: string): Type {
    node.type = this.infer(node);
    this.checked.push(node);
    if ('variable' in node && node.variable !== undefined) {
      const fields = this.reads.has(node.variable) ? this.reads.get(node.variable) : new Set<string>();
      this.reads.set(node.variable, field === undefined ? undefined : fields?.add(field));
    }
    return node.type;
  }

  private infer(node: Node): Type {
    switch (node.kind) {
      case 'literal':
        return namedType(this.environment, typeNameOf(node.constant)) as Type;
      case 'identifier':
        return this.local(node) ?? this.global(node, node.name) ?? this.undeclared(node.at, node.name);
      case 'select':
        return this.select(node);
      case 'index':
        return this.apply(node.mode === 'optional' ? '_[?_]' : '_[_]', node.at, [
          this.check(node.operand),
          this.check(node.key),
        ]);
      case 'call':
        return this.call(node);
      case 'logical':
        for (const term of node.terms) this.check(term);
        return node.terms.map((term) => this.expectBool(term)).includes(false) ? errorType : types.bool;
      case 'conditional':
        return this.apply(
          '_?_:_',
          node.at,
          [node.condition, node.whenTrue, node.whenFalse].map((part) => this.check(part)),
        );
      case 'list':
        return types.list(this.join(node.items.map((item) => this.item(item))));
      case 'map':
        return types.map(
          this.join(node.items.map(({ key }) => this.check(key))),
          this.join(node.items.map((item) => this.item(item))),
        );
      case 'struct':
        return this.struct(node);
      case 'comprehension':
        return this.comprehension(node);
    }
  }

  private fail(at: number, message: string): Type {
    this.issues.add(at, message);
    return errorType;
  }

  private undeclared(at: number, name: string): Type {
    return this.fail(at, `undeclared reference to '${name}' (in container '')`);
  }

  private expectBool(node: Node): boolean {
    const fits = this.unifier.fits([node.type as Type], [types.bool]);
    if (!fits) this.issues.add(node.at, typeMismatch(types.bool, node.type as Type));
    return fits;
  }

  private local(node: Identifier): Type | undefined {
    node.declaration = this.scope.findLast(({ name }) => name === node.name);
    return node.declaration?.type;
  }

  private global(node: Identifier | Select, written: string): Type | undefined {
    const name = written.startsWith('.') ? written.slice(1) : written;
    const variable = this.environment.variables.get(name);
    if (variable) {
      node.variable = name;
      return variable;
    }
    const type = namedType(this.environment, name);
    if (type) node.constant = new TypeValue(name);
    return type && types.type(type);
  }

  private select(node: Select): Type {
    const name = dottedName(node);
    const isShadowed = (): boolean => this.scope.some((variable) => name?.startsWith(`${variable.name}.`));
    const whole = name === undefined || isShadowed() ? undefined : this.global(node, name);
    if (whole) return whole;

    const operand = this.unifier.resolve(this.check(node.operand, node.field));
    const isOptional = isOptionalType(operand);
    const field = this.fieldType(isOptional ? (operand.parameters[0] as Type) : operand, node.field, node.at);
    if (node.mode === 'has') return types.bool;
    return isOptional || node.mode === 'optional' ? types.optional(field) : field;
  }

  private fieldType(owner: Type, field: string, at: number): Type {
    if (owner.kind === 'map') return owner.parameters[1] as Type;
    if (owner.kind === 'object' && owner.fields)
      return getOwn(owner.fields, field) ?? this.fail(at, `undefined field '${field}'`);
    if (owner.kind === 'parameter') this.unifier.fits([types.dyn], [owner]);
    else if (owner.kind !== 'object' && !isDynamic(owner)) {
      this.issues.add(at, `type '${shownType(owner)}' does not support field selection`);
    }
    return types.dyn;
  }

  private call(node: Call): Type {
    const [receiver, ...rest] = node.args as [Node, ...Node[]];
    const namespace = node.isMethod ? dottedName(receiver)?.replace(/^\./, '') : undefined;
    if (namespace !== undefined && overloadsOf(this.environment, `${namespace}.${node.name}`)) {
      Object.assign(node, { name: `${namespace}.${node.name}`, isMethod: false, args: rest });
    }
    if (node.name.startsWith('.')) node.name = node.name.slice(1);
    for (const argument of node.isMethod ? [...rest, receiver] : node.args) this.check(argument);
    const argumentTypes = node.args.map(({ type }) => type as Type);
    node.candidates = [];
    return this.apply(node.name, node.at, argumentTypes, node.isMethod, node.candidates as Overload[]);
  }

  /** The result type of a function. Adds the overloads that fit to `candidates`. */
  private apply(name: string, at: number, args: readonly Type[], isMethod = false, candidates: Overload[] = []): Type {
    const overloads = overloadsOf(this.environment, name);
    if (!overloads) return this.undeclared(at, name);
    let result: Type | undefined;
    for (const overload of overloads) {
      if (overload.isMethod !== isMethod || overload.parameters.length !== args.length) continue;
      const signature = [overload.result, ...overload.parameters];
      const [declared, ...parameters] = overload.isGeneric ? this.unifier.instantiate(signature) : signature;
      if (!this.unifier.fits(args, parameters)) continue;
      candidates.push(overload);
      const type = this.unifier.resolve(declared as Type);
      result = result === undefined || sameType(result, type) ? type : types.dyn;
    }
    if (result) return result;
    const shown = args.map((type) => shownType(this.unifier.resolve(type, true)));
    const applied = isMethod ? `${shown[0]}.(${shown.slice(1).join(', ')})` : `(${shown.join(', ')})`;
    return this.fail(at, `found no matching overload for '${name}' applied to '${applied}'`);
  }

  private item({ value, optional }: Item): Type {
    const type = this.check(value);
    if (!optional || type.kind === 'dyn') return type;
    if (isOptionalType(type)) return type.parameters[0] as Type;
    this.issues.add(value.at, typeMismatch(types.optional(type), type));
    return type;
  }

  private join(members: readonly Type[]): Type {
    if (members.length === 0) return this.unifier.freshVariable();
    return members.reduce((joined, type) =>
      this.unifier.fits([joined], [type]) ? mostGeneral(joined, type) : types.dyn,
    );
  }

  private struct(node: StructLiteral): Type {
    const wellKnown = WELL_KNOWN_MESSAGES.get(node.name);
    const type = wellKnown ? types.object(node.name, wellKnown.fields) : namedType(this.environment, node.name);
    if (!type) return this.undeclared(node.at, node.name);
    if (type.kind !== 'object') return this.fail(node.at, `'${node.name}' is not a message type`);
    for (const item of node.items) {
      const [provided, expected] = [this.item(item), this.fieldType(type, item.field, item.at)];
      if (this.unifier.fits([expected], [provided])) continue;
      const message = `expected type of field '${item.field}' is '${shownType(expected)}'`;
      this.issues.add(item.at, `${message} but provided type is '${shownType(provided)}'`);
    }
    return wellKnown?.result ?? type;
  }

  private variableTypes({ macro, range, variables, at }: Comprehension): readonly Type[] {
    const type = this.unifier.resolve(this.check(range));
    if (macro === 'let') return [type];
    if (macro === 'optMap' || macro === 'optFlatMap') return [this.apply('value', at, [type], true)];
    if (type.kind === 'map') return type.parameters;
    if (type.kind === 'list') return variables.length === 1 ? type.parameters : [types.int, ...type.parameters];
    if (isDynamic(type) || type.kind === 'parameter') {
      this.unifier.fits([types.dyn], [type]);
      return [types.dyn, types.dyn];
    }
    const reason = 'cannot be range of a comprehension (must be list, map, or dynamic)';
    return [this.fail(range.at, `expression of type '${shownType(type)}' ${reason}`), errorType];
  }

  private comprehension(node: Comprehension): Type {
    const variableTypes = this.variableTypes(node);
    for (const [index, variable] of node.variables.entries()) variable.type = variableTypes[index];
    this.scope.push(...node.variables);
    const predicate = node.predicate && this.check(node.predicate);
    const first = variableTypes[0] as Type;
    const transformed = node.transform ? this.check(node.transform) : first;
    this.scope.length -= node.variables.length;

    if (node.macro === 'all' || node.macro === 'exists') {
      this.expectBool(node.predicate as Node);
      return types.bool;
    }
    const accumulated = this.accumulatorType(node, first, transformed);
    // cel-go expands the predicate into a conditional, and reports it as one.
    if (predicate) this.apply('_?_:_', node.at, [predicate, accumulated, accumulated]);
    return node.macro === 'existsOne' ? types.bool : this.unifier.resolve(accumulated);
  }

  private accumulatorType({ macro, at, range }: Comprehension, first: Type, transformed: Type): Type {
    const fresh = (): Type => this.unifier.freshVariable();
    switch (macro) {
      case 'existsOne':
        return types.int;
      case 'transformMap':
        return types.map(first, transformed);
      case 'transformMapEntry':
        return this.apply('cel.@mapInsert', at, [types.map(fresh(), fresh()), transformed]);
      case 'sortBy':
        return this.apply('@sortByAssociatedKeys', at, [range.type as Type, types.list(transformed)], true);
      case 'let':
        return transformed;
      case 'optMap':
        return types.optional(transformed);
      case 'optFlatMap':
        return this.apply('_?_:_', at, [types.bool, transformed, types.optional(fresh())]);
      default:
        return types.list(transformed);
    }
  }
}
