import { EXPRESSION_COST_LIMIT, Run } from '../runtime/run.ts';
import type { Identifier, Node } from '../syntax/ast.ts';
import { CelError, NO_SUCH_OVERLOAD, Optional, type Value } from '../values.ts';
import { js, Writer, type Code } from './code.ts';

/** Each method writes the statements that evaluate a node, and gives the name that then holds its value. */
export abstract class Generator extends Writer {
  /** For each local variable, what writes a read of it. */
  readonly locals = new Map<Identifier, () => Code>();
  /** The names whose values are known already. */
  readonly known = new Map<Code, Value>();
  /** Pays for constant folding, so that generating stays cheap whatever the expression asks for. */
  readonly folding = new Run(EXPRESSION_COST_LIMIT / 100);

  constructor(readonly traced: boolean) {
    super();
  }

  /** `rootCost` is what cel-go charges for the start of a path such as `a.b[c]`: nothing, in some places. */
  abstract value(node: Node, rootCost?: number): Code;

  /** The content of an optional, or undefined for none. Paths such as `a.?b.c` allocate nothing. */
  abstract optional(node: Node, rootCost?: number): Code;

  literal(value: Value): Code {
    const code = this.constant(value);
    this.known.set(code, value);
    return code;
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
}
