// One JavaScript function for each rule.
import { STEP_WORK } from '../meter.ts';
import { variableAt } from '../plan/narrowing.ts';
import { stepsOf } from '../plan/recursion.ts';
import type { RuleNode, Definition, Operand } from '../plan/steps.ts';
import { equal } from '../values/value.ts';
import { Block, memberOf, untyped } from './block.ts';
import type { Code } from './code.ts';
import type { Linker } from './linker.ts';
import { writeBody } from './steps.ts';

type Branch = Definition['branches'][number];

/** `give` writes what is done with a solution. The first branch that has one keeps the others from running. */
function writeDefinition(
  linker: Linker,
  { params, branches }: Definition,
  give: (block: Block, branch: Branch) => void,
): void {
  const { code } = linker;
  const block = new Block(code, 0, false);
  params.forEach((param, index) => block.bind(param, untyped(`a${index}`)));
  if (branches.length > 1) code.line('let solved = false;');
  for (const branch of branches) {
    if (branch !== branches[0]) block.require('!solved');
    writeBody({ linker, block, context: 'c' }, branch.body, (inner) => {
      give(inner, branch);
      // Further solutions could only repeat a constant head.
      const isConstant = [...branch.keys, branch.value].every(({ kind }) => kind === 'constant');
      if (isConstant) code.line(`break ${block.label};`);
      else if (branch !== branches.at(-1)) code.line('solved = true;');
    });
  }
  block.close();
}

/** All definitions must agree, unless they cannot differ. */
function writeValue(linker: Linker, node: RuleNode): void {
  const { code } = linker;
  const definitions = node.definitions.filter(({ isDefault }) => !isDefault);
  const values = definitions.flatMap(({ branches }) => branches.map(({ value }) => value));
  const [first] = values;
  const isFirst = (value: Operand): boolean =>
    value.kind === 'constant' && first?.kind === 'constant' && equal(value.value, first.value);
  const cannotDiffer = values.every(isFirst);
  code.line('let result;');
  for (const definition of [...definitions, ...node.definitions.filter(({ isDefault }) => isDefault)]) {
    if (definition.isDefault) code.line('if (result !== undefined) return result;');
    writeDefinition(linker, definition, (block, { value, at }) => {
      const { js } = block.value(value);
      code.line(
        cannotDiffer
          ? `return ${js};`
          : `result = agree(result, ${js}, ${node.kind === 'function'}, ${code.constant(at)});`,
      );
    });
  }
  code.line('return result;');
}

/** With a `field`, the function's argument is that field's value. */
function writeSet(linker: Linker, node: RuleNode, field?: string): void {
  const { code } = linker;
  code.line('const result = new RegoSet();');
  for (const definition of node.definitions) {
    const [{ value: head }] = definition.branches as [Branch];
    const given = field === undefined ? undefined : variableAt(head, field);
    writeDefinition(linker, given ? { ...definition, params: [given] } : definition, (block, { value }) =>
      code.line(`result.add(${block.value(value).js});`),
    );
  }
  code.line('return result;');
}

function writeObject(linker: Linker, top: RuleNode): void {
  const { code } = linker;
  code.line('const result = new ObjectRule();');
  for (const node of top.descendants()) {
    const prefix = node.path.slice(top.path.length).map((key) => code.constant(key));
    if (node.kind === 'value' || node.kind === 'set') {
      const value = code.hold(`${linker.functionName(node)}(c)`);
      const add = (item: string): string =>
        `result.add([${prefix.join()}], ${item}, ${node.kind === 'set'}, ${code.constant(node.definitions[0]?.at)});`;
      code.line(
        node.kind === 'set'
          ? `for (const member of ${value}.members) ${add('member')}`
          : `if (${value} !== undefined) ${add(value)}`,
      );
    }
    for (const definition of node.kind === 'object' ? node.definitions : []) {
      writeDefinition(linker, definition, (block, { keys, value, at }) => {
        const path = [...prefix, ...keys.map((key) => block.value(key).js)];
        code.line(
          `result.add([${path.join()}], ${block.value(value).js}, ${definition.contains}, ${code.constant(at)});`,
        );
      });
    }
  }
  code.line('return result.finish();');
}

/** Rules tend to ask a helper about the same few values, such as a Pod's containers. The list is searched, so it is short. */
const MAX_REMEMBERED = 16;

const isWorthRemembering = (node: RuleNode): boolean =>
  node.arity === 1 && stepsOf(node).filter(({ op }) => op === 'call').length > 2;

function writeRemembering(code: Code, name: string, body: string, slot: number): void {
  code.line(`function ${name}(c, a0) {
const known = (c.cache[${slot}] ??= []);
spend(${STEP_WORK} + known.length);
for (let at = 0; at < known.length; at += 2) if (known[at] === a0) return known[at + 1];
const result = ${body}(c, a0);
if (known.length < ${2 * MAX_REMEMBERED}) known.push(a0, result);
return result;
}`);
}

export function writeRules(linker: Linker): void {
  const { code } = linker;
  const nodes = linker.root.descendants().filter(({ kind }) => kind !== 'package');
  nodes.forEach((node) => {
    const name = linker.functionName(node);
    const isPlainCall = node.kind === 'function' && !isWorthRemembering(node);
    const body = isPlainCall ? name : code.name('r');
    const params = Array.from({ length: node.arity }, (_, index) => `a${index}`);
    code.line(`function ${body}(${['c', ...params].join()}) {`);
    code.line(`spend(${STEP_WORK * (stepsOf(node).length + 1)});`);
    (node.kind === 'set' ? writeSet : node.kind === 'object' ? writeObject : writeValue)(linker, node);
    code.line('}');
    if (isPlainCall) return;
    const slot = linker.slots++;
    if (node.kind === 'function') return writeRemembering(code, name, body, slot);
    // The box tells a rule that is undefined from one that has not run.
    code.line(`function ${name}(c) { return (c.cache[${slot}] ??= [${body}(c)])[0]; }`);
    code.line(`${code.constant(linker.document(node))}.evaluate = ${name};`);
  });
  // Writing one may add another, which the loop then reaches too.
  for (const [node, { field, name }] of linker.narrowed) {
    code.line(`function ${name}(c, a0) {`);
    code.line(`spend(${STEP_WORK * (stepsOf(node).length + 1)});`);
    writeSet(linker, node, field);
    code.line('}');
  }
  for (const { name, path } of linker.inputReaders.values()) {
    code.line(`function ${name}(c) { spend(${STEP_WORK * path.length}); let found = c.input;`);
    for (const key of path) code.line(`found = ${memberOf('found', code.constant(key), key)};`);
    code.line('return found; }');
  }
}
