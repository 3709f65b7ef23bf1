import { isOptionalType } from '../check/unifier.ts';
import { lookUp, resolveBinding, select } from '../runtime/access.ts';
import type { Identifier, Index, Node, Select } from '../syntax/ast.ts';
import type { Type } from '../types.ts';
import { isPlainMap } from '../values.ts';
import { js, type Code } from './code.ts';
import type { Generator } from './generator.ts';

type Access = Select | Index;

function isAccess(node: Node): node is Access {
  return (
    node.constant === undefined && (node.kind === 'index' || (node.kind === 'select' && node.variable === undefined))
  );
}

/** What cel-go prices as one path: 1 for its root and 1 for each step. It expands `optMap` to a conditional. */
export function isAttribute(node: Node): boolean {
  if (node.kind === 'comprehension') return node.macro === 'optMap' || node.macro === 'optFlatMap';
  return node.constant === undefined && ['identifier', 'select', 'index', 'conditional'].includes(node.kind);
}

function givesOptional(node: Node): boolean {
  return isOptionalType(node.type as Type) || isOptionalChain(node);
}

/** `a.?b`, and every step from an optional. */
export function isOptionalChain(node: Node): node is Access & { readonly mode: 'plain' | 'optional' } {
  return isAccess(node) && node.mode !== 'has' && (node.mode === 'optional' || givesOptional(node.operand));
}

export function writeVariable(g: Generator, node: Identifier | Select, rootCost: number): Code {
  g.charge(rootCost);
  const local = node.kind === 'identifier' && node.declaration && g.locals.get(node.declaration);
  if (local) return local();
  const name = g.constant(node.variable, 'field');
  return g.checked(g.call(resolveBinding, js`b[${name}]`, name));
}

function writeOperand(g: Generator, { operand }: Access, rootCost: number): Code {
  if (!isAttribute(operand)) g.charge(rootCost);
  const cost = isAttribute(operand) ? rootCost : 1;
  return givesOptional(operand) ? g.optional(operand, cost) : g.value(operand, cost);
}

function writeKey(g: Generator, node: Access): Code {
  return node.kind === 'select' ? g.literal(node.field) : g.value(node.key, isAttribute(node.key) ? 0 : 1);
}

/** Whether `map[key]` can only find an own property, so that the read can be inline, with a cache of its own. */
function isDirect(g: Generator, key: Code): boolean {
  const known = g.known.get(key);
  if (typeof known !== 'string' || known in Object.prototype) return false;
  g.constant(known, 'field');
  return true;
}

/** Gives undefined if the operand or its entry is absent. */
export function writeOptionalChain(g: Generator, node: Access, rootCost: number): Code {
  const operand = writeOperand(g, node, rootCost);
  const result = g.variable();
  g.block(js`if(${operand}!==undefined)`, () => {
    const key = writeKey(g, node);
    const direct = isDirect(g, key) ? js`if(${g.call(isPlainMap, operand)})${result}=${operand}[${key}];else` : js``;
    g.block(direct, () => {
      g.write(js`${result}=${g.call(lookUp, operand, key)};`);
      g.failIfError(result);
    });
    g.write(node.mode === 'has' ? js`c++;` : js`if(${result}!==undefined)c++;`);
  });
  return result;
}

export function writeAccess(g: Generator, node: Access, rootCost: number): Code {
  if (node.kind === 'select' && node.variable !== undefined) return writeVariable(g, node, rootCost);
  if (node.mode === 'has') return g.variable(js`${writeOptionalChain(g, node, 0)}!==undefined`);
  const [operand, key] = [writeOperand(g, node, rootCost), writeKey(g, node)];
  g.charge(1);
  if (!isDirect(g, key)) return g.checked(g.call(select, operand, key));
  const result = g.variable(js`${g.call(isPlainMap, operand)}?${operand}[${key}]:undefined`);
  g.block(js`if(${result}===undefined)`, () => {
    g.write(js`${result}=${g.call(select, operand, key)};`);
    g.failIfError(result);
  });
  return result;
}
