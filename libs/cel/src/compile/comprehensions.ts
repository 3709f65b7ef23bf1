import { sortBy, sortCost } from '../library/lists.ts';
import { noSuchOverload } from '../library/overload.ts';
import { goTypeName, keyText } from '../runtime/access.ts';
import { keysOf } from '../runtime/compare.ts';
import { ENTRY_WORK, type Run } from '../runtime/run.ts';
import { childrenOf, type Comprehension, type Identifier, type Node } from '../syntax/ast.ts';
import { CelError, isList, isMap, MapBuilder, mapEntries, mapGet, Optional, type List, type Value } from '../values.ts';
import { BUILD_COST } from './aggregates.ts';
import { js, type Code } from './code.ts';
import type { Generator } from './generator.ts';

// cel-go expands each macro into a fold over an accumulator. The charges here are those of that expansion.

export function writeComprehension(g: Generator, node: Comprehension): Code {
  switch (node.macro) {
    case 'all':
    case 'exists':
      return writeQuantifier(g, node);
    case 'optMap':
    case 'optFlatMap':
      return writeOptionalMap(g, node);
    case 'let':
      return writeLet(g, node);
    default:
      return writeCollector(g, node);
  }
}

/** The value is worked out when it is first read, so one that is not needed neither costs nor fails. */
function writeLet(g: Generator, { range, variables, transform }: Comprehension): Code {
  const [value, compute] = [g.variable(), g.variable()];
  g.block(js`${compute}=function()`, () => g.write(js`return ${g.attempt(() => g.value(range))};`));
  g.write(js`;`);
  g.locals.set(variables[0] as Identifier, () => g.checked(js`${value}===undefined?${value}=${compute}():${value}`));
  return g.value(transform as Node);
}

function keysToVisit(range: Value, hasTwoVariables: boolean, run: Run): List | CelError {
  if (isMap(range)) return keysOf(range, run);
  const type = goTypeName(range);
  return new CelError(
    hasTwoVariables ? `unsupported comprehension range type: ${type}` : `got '${type}', expected iterable type`,
  );
}

function bind(g: Generator, variable: Identifier, value: Code): Code {
  const name = g.variable(value);
  g.locals.set(variable, () => name);
  if (g.traced) g.write(js`r.enter();r.leave(${g.constant(variable)},${name});`);
  return name;
}

/** `writeBody` gets the first variable, and a test of whether more items follow. */
function writeLoop(
  g: Generator,
  node: Comprehension,
  range: Code,
  writeBody: (first: Code, hasMore: Code) => void,
): void {
  const [first, second] = node.variables as [Identifier, Identifier?];
  const overList = g.variable(g.call(isList, range));
  const items = g.checked(
    js`${overList}?${range}:${g.call(keysToVisit, range, g.constant(second !== undefined), js`r`)}`,
  );
  const index = g.variable(js`0`);
  g.block(js`for(;${index}<${items}.length;${index}++)`, () => {
    g.write(js`r.iterate(c);c=0;`);
    const item = js`${items}[${index}]`;
    const key = bind(g, first, second ? js`${overList}?${index}:${item}` : item);
    if (second) bind(g, second, js`${overList}?${item}:${g.call(mapGet, range, key)}`);
    writeBody(key, js`${index}+1<${items}.length`);
  });
}

function writeQuantifier(g: Generator, node: Comprehension): Code {
  const isExists = node.macro === 'exists';
  const testCost = isExists ? 3 : 2;
  const range = g.value(node.range);
  const result = g.variable(g.constant(!isExists));
  writeLoop(g, node, range, (_, hasMore) => {
    g.charge(testCost + 1);
    g.absorb(result, node.predicate as Node, isExists, js`if(${hasMore})c+=${testCost};break`);
  });
  g.charge(1);
  return g.failIfError(result);
}

function insert(map: MapBuilder, key: Value, value: Value, run: Run): CelError | undefined {
  if (map.has(key)) return new CelError(`insert failed: key ${keyText(key)} already exists`);
  run.work(ENTRY_WORK);
  map.set(key, value);
  return undefined;
}

function insertAll(map: MapBuilder, entries: Value, run: Run): CelError | undefined {
  if (!isMap(entries)) return noSuchOverload('cel.@mapInsert', [{}, entries]);
  for (const [key, value] of mapEntries(entries)) {
    const error = insert(map, key, value, run);
    if (error) return error;
  }
  return undefined;
}

/** Adds one item to the accumulator. */
function writeStep(g: Generator, { macro, transform }: Comprehension, accumulator: Code, first: Code): void {
  if (macro === 'existsOne') return g.write(js`c+=2;${accumulator}++;`);
  if (macro === 'transformMap' || macro === 'transformMapEntry') {
    g.charge(macro === 'transformMap' ? 3 : 2);
    const value = g.value(transform as Node);
    g.checked(
      macro === 'transformMap'
        ? g.call(insert, accumulator, first, value, js`r`)
        : g.call(insertAll, accumulator, value, js`r`),
    );
    return;
  }
  g.charge(2 + (transform?.constant === undefined ? BUILD_COST.list : 0) + (transform ? 0 : 1));
  g.write(js`${accumulator}.push(${transform ? g.value(transform) : first});`);
}

/** These visit every item even after an error. The last failed predicate wins, or else the first failed step. */
function writeCollector(g: Generator, node: Comprehension): Code {
  const { macro, predicate } = node;
  const buildsMap = macro === 'transformMap' || macro === 'transformMapEntry';
  const range = g.value(node.range);
  const accumulator = g.variable(
    buildsMap ? js`new ${g.constant(MapBuilder)}()` : macro === 'existsOne' ? js`0` : js`[]`,
  );
  const error = g.variable();
  writeLoop(g, node, range, (first) => {
    if (predicate) {
      const keeps = g.attempt(() => g.condition(predicate));
      g.write(js`if(${keeps}!==true){if(${keeps}!==false)${error}=${keeps};continue}`);
    }
    const failure = g.attempt(() => {
      writeStep(g, node, accumulator, first);
      return js`undefined`;
    });
    g.write(js`${error}??=${failure};`);
  });
  g.charge(macro === 'existsOne' ? 2 : 1);
  g.failIfError(error);

  if (macro === 'existsOne') return g.variable(js`${accumulator}===1`);
  if (macro !== 'sortBy') return buildsMap ? g.variable(js`${accumulator}.build()`) : accumulator;
  const isResolved = node.transform?.type?.kind !== 'dyn';
  g.write(js`r.charge(2+${isResolved ? g.call(sortCost, accumulator) : js`1`});`);
  return g.checked(g.call(sortBy, range, accumulator, js`r`));
}

function requireOptional(value: Value): Value | CelError {
  return value instanceof Optional ? value : noSuchOverload('hasValue', [value]);
}

function mentions(node: Node, variable: Identifier | undefined): boolean {
  return node.kind === 'identifier'
    ? node.declaration === variable
    : childrenOf(node).some((child) => mentions(child, variable));
}

function writeOptionalMap(g: Generator, { macro, range, variables, transform }: Comprehension): Code {
  const before = g.variable(js`c+r.cost`);
  const optional = g.checked(g.call(requireOptional, g.value(range)));
  const [result, rangeCost] = [g.variable(optional), g.variable(js`c+r.cost-${before}`)];
  g.block(js`if(${optional}.value===undefined)c+=2;else`, () => {
    g.charge(macro === 'optMap' ? 2 : 1);
    // The expansion evaluates its receiver again, if the variable is needed.
    if (mentions(transform as Node, variables[0])) g.write(js`r.charge(${rangeCost}+1);`);
    bind(g, variables[0] as Identifier, js`${optional}.value`);
    const value = g.value(transform as Node);
    g.write(js`${result}=${macro === 'optMap' ? js`new ${g.constant(Optional)}(${value})` : value};`);
  });
  return result;
}
