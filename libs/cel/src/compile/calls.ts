import { costOf, hasType, invoke, mismatchOf, type Overload } from '../library/overload.ts';
import { LimitExceeded } from '../runtime/run.ts';
import type { Call, Node } from '../syntax/ast.ts';
import type { Type } from '../types.ts';
import { CelError, Optional, type Value } from '../values.ts';
import { isOptionalChain } from './access.ts';
import { commaSeparated, js, type Code } from './code.ts';
import type { Generator } from './generator.ts';

export function writeCall(g: Generator, call: Call): Code {
  const [first, second] = call.args as [Node, Node];
  if (call.name === 'orValue') return writeOrValue(g, first, second);
  if (call.name === 'or') return writeOr(g, first, second);
  if (call.name === 'hasValue' && isOptionalChain(first)) {
    const content = g.optional(first);
    g.charge(1);
    return g.variable(js`${content}!==undefined`);
  }
  if (call.name === '!_') {
    const operand = g.condition(first);
    g.charge(1);
    return g.variable(js`!${operand}`);
  }
  const args = call.args.map((argument) => g.value(argument));
  return folded(g, call, args) ?? identityTest(g, call, args) ?? dispatch(g, call, args);
}

function writeOrValue(g: Generator, optional: Node, fallback: Node): Code {
  const result = g.variable(g.optional(optional));
  g.block(js`if(${result}===undefined)`, () => g.write(js`${result}=${g.value(fallback)};`));
  return result;
}

function writeOr(g: Generator, optional: Node, fallback: Node): Code {
  const result = g.variable(g.value(optional));
  const isNone = js`${result} instanceof ${g.constant(Optional)}&&${result}.value===undefined`;
  g.block(js`if(${isNone})`, () => g.write(js`${result}=${g.value(fallback)};`));
  return result;
}

/** Makes a call on constants now, such as `quantity('4Gi')`. Each evaluation still pays upstream's price. */
function folded(g: Generator, call: Call, args: readonly Code[]): Code | undefined {
  if (!args.every((argument) => g.known.has(argument)) || call.candidates?.some(({ varies }) => varies))
    return undefined;
  const before = g.folding.cost;
  try {
    const result = invoke(
      call,
      args.map((argument) => g.known.get(argument) as Value),
      g.folding,
    );
    if (result instanceof CelError) return undefined;
    g.charge(g.folding.cost - before);
    return g.literal(result);
  } catch (thrown) {
    if (thrown instanceof LimitExceeded) return undefined;
    throw thrown;
  }
}

/** `x == null`, `x == true` and `x == 'short'` are `===`, unless `x` is one of the types that refuse to compare. */
function identityTest(g: Generator, call: Call, [left, right]: readonly Code[]): Code | undefined {
  if ((call.name !== '_==_' && call.name !== '_!=_') || !left || !right) return undefined;
  const known = g.known.get(right);
  if (known !== null && typeof known !== 'boolean' && !(typeof known === 'string' && known.length <= 10))
    return undefined;
  const result = g.variable();
  g.block(js`if(typeof ${left}!=='object')`, () => {
    g.charge(known === '' ? 0 : js`${left}===''?0:1`);
    g.write(call.name === '_==_' ? js`${result}=${left}===${right};` : js`${result}=${left}!==${right};`);
  });
  g.block(js`else`, () => g.write(js`${result}=${dispatch(g, call, [left, right])};`));
  return result;
}

function guard(g: Generator, value: Code, type: Type): Code {
  const known = g.known.get(value);
  if (known !== undefined) return g.constant(hasType(known, type));
  return type.name === 'string' ? js`typeof ${value}==='string'` : g.call(hasType, value, g.constant(type));
}

function dispatch(g: Generator, call: Call, args: readonly Code[]): Code {
  if (call.specialized) return g.checked(js`${g.constant(call.specialized, 'value')}(${commaSeparated(args)},r)`);
  const candidates = call.candidates as readonly Overload[];
  const [overload] = candidates;
  const list = js`[${commaSeparated(args)}]`;
  if (!overload?.implementation || (candidates.length > 1 && !overload.unguarded)) {
    return g.checked(g.call(invoke, g.constant(call), list, js`r`));
  }
  if (!overload.unguarded) {
    const guards = overload.parameters.map((type, index) => guard(g, args[index] as Code, type));
    const fits = guards.reduce((all, one) => js`${all}&&${one}`, js`true`);
    g.write(js`if(!(${fits})){c++;${g.fail(g.call(mismatchOf, g.constant(call), list))}}`);
  }
  const cost = costOf(call, overload);
  g.write(cost ? js`r.charge(${g.call(cost, ...args, js`r`)});` : js`c++;`);
  return g.checked(g.call(overload.implementation, ...args, js`r`));
}
