// Follows values through an expression by their shapes, which the caller knows and CEL's checker does not.
import { Abandoned, IssueList } from '../issues.ts';
import { childrenOf, type Call, type Comprehension, type Node } from '../syntax/ast.ts';
import { parse } from '../syntax/parser.ts';

/** A value's shape is a list of alternatives, or undefined when it could be anything. */
export type Alternatives<Shape> = readonly Shape[] | undefined;

export interface ShapeRules<Shape> {
  /** Asked first for `name.field`, and then for `name`. */
  variable(name: string): Alternatives<Shape>;
  /** Called for each field that the expression names, with its offset. */
  field(of: readonly Shape[], name: string, offset: number): Alternatives<Shape>;
  /** The items of a list or, with `orValues`, the values of a map too. */
  items(of: readonly Shape[], orValues: boolean): Alternatives<Shape>;
  listOf(item: Shape): Shape;
}

/** Functions that give one of their arguments, or a part of one. An optional counts as its value. */
const PASSING = new Set(['orValue', 'or', 'value', 'dyn', '_+_', 'distinct', 'reverse']);

const textOf = (node: Node | undefined): string | undefined =>
  node?.kind === 'literal' && typeof node.constant === 'string' ? node.constant : undefined;

class Follower<Shape> {
  constructor(
    private readonly rules: ShapeRules<Shape>,
    private readonly locals: ReadonlyMap<string, Alternatives<Shape>> = new Map(),
  ) {}

  follow(node: Node): Alternatives<Shape> {
    const { rules, locals } = this;
    switch (node.kind) {
      case 'literal':
        return [];
      case 'identifier':
        return locals.has(node.name) ? locals.get(node.name) : rules.variable(node.name);
      case 'select': {
        const { operand, field, at } = node;
        const whole =
          operand.kind === 'identifier' && !locals.has(operand.name) && rules.variable(`${operand.name}.${field}`);
        return whole || this.field(this.follow(operand), field, at);
      }
      case 'index': {
        const [operand, name] = [this.follow(node.operand), textOf(node.key)];
        this.follow(node.key);
        return name === undefined ? operand && rules.items(operand, true) : this.field(operand, name, node.key.start);
      }
      case 'conditional':
        this.follow(node.condition);
        return this.anyOf([node.whenTrue, node.whenFalse]);
      case 'list':
        return this.anyOf(childrenOf(node))?.map(rules.listOf);
      case 'call':
        return this.call(node);
      case 'comprehension':
        return this.comprehension(node);
      default:
        return this.anyOf(childrenOf(node)) && node.kind === 'map' && !node.items.length ? [] : undefined;
    }
  }

  private field(of: Alternatives<Shape>, name: string, offset: number): Alternatives<Shape> {
    return of && this.rules.field(of, name, offset);
  }

  private anyOf(nodes: readonly Node[]): Alternatives<Shape> {
    const all = nodes.map((node) => this.follow(node));
    return all.includes(undefined) ? undefined : [...new Set(all.flatMap((each) => each ?? []))];
  }

  private call({ name, args }: Call): Alternatives<Shape> {
    const key = name === '@in' ? textOf(args[0]) : undefined;
    if (key !== undefined) {
      const map = this.follow(args[1]!);
      // In a list, it is an item that is looked for.
      if (map && this.rules.items(map, false)?.length === 0) this.field(map, key, args[0]!.start);
      return undefined;
    }
    const given = this.anyOf(args);
    if (name === 'first' || name === 'last' || name === 'flatten') return given && this.rules.items(given, false);
    return PASSING.has(name) ? given : undefined;
  }

  private comprehension({ macro, range, variables, predicate, transform }: Comprehension): Alternatives<Shape> {
    const whole = this.follow(range);
    const isOptional = macro === 'optMap' || macro === 'optFlatMap';
    const last = isOptional ? whole : whole && this.rules.items(whole, variables.length === 2);
    const locals = new Map(this.locals);
    for (const variable of variables) locals.set(variable.name, variable === variables.at(-1) ? last : undefined);
    const inner = new Follower(this.rules, locals);
    if (predicate) inner.follow(predicate);
    const made = transform && inner.follow(transform);
    if (macro === 'filter' || macro === 'sortBy') return whole;
    return macro === 'transformList' ? made?.map(this.rules.listOf) : isOptional ? made : undefined;
  }
}

/** The shape of the result. An expression that does not parse names no field. */
export function followShapes<Shape>(source: string, rules: ShapeRules<Shape>): Alternatives<Shape> {
  const issues = new IssueList(source);
  try {
    const root = parse(source, issues, []);
    return issues.count === 0 ? new Follower(rules).follow(root) : undefined;
  } catch (thrown) {
    if (thrown instanceof Abandoned) return undefined;
    throw thrown;
  }
}
