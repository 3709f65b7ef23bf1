import { EXPRESSION_COST_LIMIT, Run } from '../runtime/run.ts';
import type { Conditional, Identifier, Logical, Node } from '../syntax/ast.ts';
import { CelError, NO_SUCH_OVERLOAD, Optional, type Value } from '../values.ts';
import { isAttribute, isOptionalChain, writeAccess, writeOptionalChain, writeVariable } from './access.ts';
import { writeAggregate } from './aggregates.ts';
import { writeCall } from './calls.ts';
import { js, Writer, type Code } from './code.ts';
import { writeComprehension } from './comprehensions.ts';

/** Source for `new Function('k', source)(constants)`, which gives the program's function. */
export function generate(root: Node, traced: boolean): { source: string; constants: unknown[] } {
  const generator = new Generator(traced);
  return generator.finish(generator.attempt(() => generator.value(root)));
}

const unwrap = (value: Value): Value | undefined => (value instanceof Optional ? value.value : value);

/** Each method writes the statements that evaluate a node, and gives the name that then holds its value. */
export class Generator extends Writer {
  readonly locals = new Map<Identifier, Code>();
  /** The names whose values are known already. */
  readonly known = new Map<Code, Value>();
  /** Pays for constant folding, so that generating stays cheap whatever the expression asks for. */
  readonly folding = new Run(EXPRESSION_COST_LIMIT / 100);

  constructor(readonly traced: boolean) {
    super();
  }

  literal(value: Value): Code {
    const code = this.constant(value);
    this.known.set(code, value);
    return code;
  }

  /** `rootCost` is what cel-go charges for the start of a path such as `a.b[c]`: nothing, in some places. */
  value(node: Node, rootCost = 1): Code {
    if (node.constant !== undefined) return this.literal(node.constant);
    if (isOptionalChain(node))
      return this.variable(js`new ${this.constant(Optional)}(${this.optional(node, rootCost)})`);
    return this.recorded(node, false, () => this.evaluate(node, rootCost));
  }

  /** The content of an optional, or undefined for none. Paths such as `a.?b.c` allocate nothing. */
  optional(node: Node, rootCost = 1): Code {
    if (!isOptionalChain(node)) return this.variable(this.call(unwrap, this.value(node, rootCost)));
    return this.recorded(node, true, () => writeOptionalChain(this, node, rootCost));
  }

  /** Fails unless the value is a bool. */
  condition(node: Node): Code {
    const value = this.value(node);
    this.write(js`if(typeof ${value}!=='boolean')${this.fail(this.constant(NO_SUCH_OVERLOAD))}`);
    return value;
  }

  /** For a trace, tells the run when the node starts and how it ends. */
  recorded(node: Node, isOptional: boolean, writeValue: () => Code): Code {
    if (!this.traced) return writeValue();
    this.write(js`r.enter();`);
    const result = this.attempt(writeValue);
    const shown = isOptional ? js`${this.isError(result)}?${result}:new ${this.constant(Optional)}(${result})` : result;
    this.write(js`r.leave(${this.constant(node)},${shown});`);
    return this.failIfError(result);
  }

  /** Takes in one term of `&&`, `||`, `all` or `exists`. A deciding term wins over errors, and the first error over others. */
  absorb(result: Code, term: Node, deciding: boolean, onDecided: Code): void {
    const [decides, neutral] = [this.constant(deciding), this.constant(!deciding)];
    const value = this.attempt(() => this.value(term));
    const error = js`${value} instanceof ${this.constant(CelError)}?${value}:${this.constant(NO_SUCH_OVERLOAD)}`;
    this.write(js`if(${value}===${decides}){${result}=${decides};${onDecided}}`);
    this.write(js`if(${value}!==${neutral}&&${result}===${neutral})${result}=${error};`);
  }

  private evaluate(node: Node, rootCost: number): Code {
    switch (node.kind) {
      case 'literal':
        return this.literal(node.constant);
      case 'identifier':
        return writeVariable(this, node, rootCost);
      case 'select':
      case 'index':
        return writeAccess(this, node, rootCost);
      case 'call':
        return writeCall(this, node);
      case 'logical':
        return this.logical(node);
      case 'conditional':
        return this.conditional(node);
      case 'comprehension':
        return writeComprehension(this, node);
      default:
        return writeAggregate(this, node);
    }
  }

  private logical({ operator, terms }: Logical): Code {
    const [result, label] = [this.variable(this.constant(operator === '&&')), this.label()];
    this.block(js`${label}:`, () => {
      // A block for each term lets V8 reuse its registers, however long the chain.
      for (const term of terms)
        this.block(js``, () => this.absorb(result, term, operator === '||', js`break ${label}`));
    });
    return this.failIfError(result);
  }

  private conditional({ condition, whenTrue, whenFalse }: Conditional): Code {
    const result = this.variable();
    const branch = (node: Node) => () => this.write(js`${result}=${this.value(node, isAttribute(node) ? 0 : 1)};`);
    this.block(js`if(${this.condition(condition)})`, branch(whenTrue));
    this.block(js`else`, branch(whenFalse));
    return result;
  }
}
