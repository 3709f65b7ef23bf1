import { buildMessage } from '../library/messages.ts';
import { keyText } from '../runtime/access.ts';
import { ENTRY_WORK, ITEM_WORK } from '../runtime/run.ts';
import type { Aggregate, Item } from '../syntax/ast.ts';
import { CelError, MapBuilder, Optional, type Result, type Value } from '../values.ts';
import { js, type Code } from './code.ts';
import type { Generator } from './generator.ts';

/** Upstream's prices for building each kind. */
export const BUILD_COST = { list: 10, map: 30, struct: 40 };

function optionalContent(value: Value, key: Value | undefined): Result | undefined {
  if (value instanceof Optional) return value.value;
  const what = key === undefined ? 'list element' : `entry '${keyText(key)}'`;
  return new CelError(`cannot initialize optional ${what} from non-optional value ${keyText(value)}`);
}

function writeItem(g: Generator, { value, optional }: Item, key: Code): Code {
  return optional ? g.checked(g.call(optionalContent, g.value(value), key)) : g.value(value);
}

export function writeAggregate(g: Generator, node: Aggregate): Code {
  g.charge(BUILD_COST[node.kind]);
  g.write(js`r.work(${node.items.length * (node.kind === 'list' ? ITEM_WORK : ENTRY_WORK)});`);
  if (node.kind === 'list') {
    const list = g.variable(js`[]`);
    for (const item of node.items) {
      g.block(js``, () => {
        const value = writeItem(g, item, js`undefined`);
        g.write(js`if(${value}!==undefined)${list}.push(${value});`);
      });
    }
    return list;
  }
  const builder = g.variable(js`new ${g.constant(MapBuilder)}()`);
  for (const item of node.items) {
    g.block(js``, () => {
      const key = 'key' in item ? g.value(item.key) : g.constant(item.field);
      g.write(js`${builder}.set(${key},${writeItem(g, item, key)});`);
    });
  }
  const built = js`${builder}.build()`;
  return node.kind === 'map' ? g.variable(built) : g.checked(g.call(buildMessage, g.constant(node.name), built));
}
