import type { Conditional, Logical, Node } from '../syntax/ast.ts';
import { Optional, type Value } from '../values.ts';
import { isAttribute, isOptionalChain, writeAccess, writeOptionalChain, writeVariable } from './access.ts';
import { writeAggregate } from './aggregates.ts';
import { writeCall } from './calls.ts';
import { js, type Code, type Written } from './code.ts';
import { writeComprehension } from './comprehensions.ts';
import { Generator } from './generator.ts';

export function generate(root: Node, traced: boolean): Written {
  const generator = new TreeGenerator(traced);
  return generator.finish(generator.attempt(() => generator.value(root)));
}

const unwrap = (value: Value): Value | undefined => (value instanceof Optional ? value.value : value);

/** Hands each node to the writer for its kind. */
class TreeGenerator extends Generator {
  value(node: Node, rootCost = 1): Code {
    if (node.constant !== undefined) return this.literal(node.constant);
    if (isOptionalChain(node))
      return this.variable(js`new ${this.constant(Optional)}(${this.optional(node, rootCost)})`);
    return this.recorded(node, false, () => this.evaluate(node, rootCost));
  }

  optional(node: Node, rootCost = 1): Code {
    if (!isOptionalChain(node)) return this.variable(this.call(unwrap, this.value(node, rootCost)));
    return this.recorded(node, true, () => writeOptionalChain(this, node, rootCost));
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
