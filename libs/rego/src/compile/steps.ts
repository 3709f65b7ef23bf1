// The code of each step.
import { CALL_WORK, type Builtin } from '../builtins/builtin.ts';
import { RegoError } from '../errors.ts';
import { ENTRY_WORK, ITEM_WORK, spend, STEP_WORK } from '../meter.ts';
import { narrowingOf } from '../plan/narrowing.ts';
import { innerVariables } from '../plan/safety.ts';
import { allSteps, RuleNode, type Operand, type Step } from '../plan/steps.ts';
import { ANY, ARRAY, BOOLEAN, describeType, OBJECT, SET, STRING, type Type } from '../values/types.ts';
import { TYPE_NAMES } from '../values/value.ts';
import { Block, equality, untyped, type Typed } from './block.ts';
import type { Linker } from './linker.ts';

type StepOf<Op> = Extract<Step, { op: Op }>;

/** Where a step is written. `context` names the `Context` that it runs in. */
export interface Site {
  linker: Linker;
  block: Block;
  context: string;
}

const COMPARISONS = new Map([
  ['lt', '<'],
  ['lte', '<='],
  ['gt', '>'],
  ['gte', '>='],
]);

const TYPE_TESTS = new Map(TYPE_NAMES.map((name, rank) => [`is_${name}`, 1 << rank]));

/** `onSuccess` writes what is done for each solution. */
export function writeBody(
  outer: Site,
  steps: readonly Step[],
  onSuccess: (block: Block) => void,
  inOrder = false,
): void {
  const block = new Block(outer.linker.code, steps.length, inOrder, outer.block);
  for (const step of steps)
    writeStep({ ...outer, block, context: step.context ? block.value(step.context).js : outer.context }, step);
  onSuccess(block);
  block.close();
}

function writeStep(site: Site, step: Step): void {
  const { block } = site;
  switch (step.op) {
    case 'lookup':
      return block.bind(step.out, lookup(site, step));
    case 'call':
      return block.bind(step.out, call(site, step));
    case 'collect':
      return block.bind(step.out, collect(site, step));
    case 'with':
      return block.bind(step.out, replace(site, step));
    case 'test': {
      const { js, type } = block.value(step.value);
      return type & BOOLEAN ? block.require(`${js} !== false`) : undefined;
    }
    case 'unify':
      return block.isGround(step.right)
        ? block.match(step.left, block.value(step.right))
        : block.match(step.right, block.value(step.left));
    case 'not':
      return block.require(`!${hasSolution(site, step.body)}`);
    case 'every':
      return every(site, step);
  }
}

function hasSolution(site: Site, steps: readonly Step[]): string {
  const { code } = site.block;
  const found = code.name('v');
  code.line(`let ${found} = false;`);
  writeBody(site, steps, ({ label }) => code.line(`${found} = true; break ${label};`));
  return found;
}

function every(site: Site, { domain, key, value, body, at }: StepOf<'every'>): void {
  const { code } = site.block;
  const collection = site.block.value(domain).js;
  const holds = code.name('v');
  code.line(`let ${holds} = isCollection(${collection});`);
  const block = new Block(code, body.length, false, site.block);
  const member = block.iterate(collection, at);
  block.bind(key, member.key);
  block.bind(value, member.value);
  block.require(`!${hasSolution({ ...site, block }, body)}`);
  code.line(`${holds} = false; break ${block.label};`);
  block.close();
  site.block.require(holds);
}

/** A comprehension that takes no variable from around it is the same at every turn and call, so it is built once. */
function collect(site: Site, step: StepOf<'collect'>): Typed {
  const { linker, block, context } = site;
  const used = [...innerVariables(step), ...allSteps(step.body).flatMap((inner) => inner.context ?? [])];
  spend(STEP_WORK * used.length);
  if (used.some((variable) => block.binding(variable))) return build(site, step);
  const { code } = block;
  const kept = `${context}.cache[${linker.slots++}]`;
  code.line(`if (${kept} === undefined) {`);
  const { js, type } = build(site, step);
  code.line(`${kept} = ${js}; }`);
  return { js: code.hold(kept), type };
}

function build(site: Site, { type, head, body, at }: StepOf<'collect'>): Typed {
  const { code } = site.block;
  const result = code.name('v');
  code.line(`spend(${ENTRY_WORK}); let ${result} = ${{ array: '[]', set: 'new RegoSet()', object: '{}' }[type]};`);
  const add = (block: Block): void => {
    const parts = head.map((part) => block.value(part).js).join();
    if (type === 'object') code.line(`${result} = putOnce(${result}, ${parts}, ${code.constant(at)});`);
    else code.line(type === 'set' ? `${result}.add(${parts});` : `spend(${ITEM_WORK}); ${result}.push(${parts});`);
  };
  writeBody(site, body, add, type === 'array');
  return { js: result, type: { array: ARRAY, set: SET, object: OBJECT }[type] };
}

/** The deepest document that the path's constants lead to at load, and the keys that are left. */
function enterData(
  { linker, block, context }: Site,
  { path, at }: StepOf<'lookup'>,
): [document: string, rest: Operand[], isStored?: true] {
  let [node, depth] = [linker.root, 0];
  for (const key of path) {
    const child = node.kind === 'package' && key.kind === 'constant' && node.children.get(key.value as string);
    if (!child) break;
    [node, depth] = [child, depth + 1];
  }
  if (node.kind === 'function')
    throw new RegoError('rego_type_error', `function ${node.name} is used without its arguments`, at);
  const documentAt = (start: RuleNode, base: string): string =>
    `${context}.document(${block.code.constant(linker.document(start))}, ${base})`;
  if (linker.replacesData) return [documentAt(linker.root, `${context}.data`), path];
  if (node.kind !== 'package') {
    const narrowing = narrowingOf(node, path[depth]);
    const narrowed = narrowing && linker.narrowedCall(node, context, ...narrowing);
    return [narrowed ?? `${linker.functionName(node)}(${context})`, path.slice(depth)];
  }
  if (path[depth]?.kind === 'constant') return [`${context}.data`, path, true];
  return [
    documentAt(
      node,
      path.slice(0, depth).reduce((base, key) => `get(${base}, ${block.value(key).js})`, `${context}.data`),
    ),
    path.slice(depth),
  ];
}

function enterInput({ linker, context }: Site, { path }: StepOf<'lookup'>): ReturnType<typeof enterData> {
  const keys: string[] = [];
  for (const key of path) {
    if (key.kind !== 'constant' || typeof key.value !== 'string') break;
    keys.push(key.value);
  }
  return keys.length > 1
    ? [`${linker.inputReader(keys)}(${context})`, path.slice(keys.length)]
    : [`${context}.input`, path];
}

function lookup(site: Site, step: StepOf<'lookup'>): Typed {
  const { block } = site;
  const [start, path, isStored] =
    typeof step.base === 'string'
      ? (step.base === 'data' ? enterData : enterInput)(site, step)
      : [block.value(step.base).js, step.path];
  let current = typeof step.base === 'string' ? block.defined(start) : start;
  for (const key of path) {
    if (isStored && key.kind === 'constant' && typeof key.value === 'number') {
      // OPA's store takes a number for the key that spells it.
      current = block.defined(
        `get(${current}, isArray(${current}) ? ${block.value(key).js} : ${block.code.constant(String(key.value))})`,
      );
    } else if (block.isGround(key)) current = block.defined(block.member(current, key));
    else {
      const member = block.iterate(current, step.at);
      block.match(key, member.key);
      current = member.value.js;
    }
  }
  return untyped(current);
}

function checkTypes({ name, params }: Builtin, args: Typed[], step: Step): void {
  params.forEach((wanted, index) => {
    const { type } = args[index] as Typed;
    if (type & wanted) return;
    const reason = `${name}: invalid argument(s): argument ${index + 1} must be ${describeType(wanted)}, not ${describeType(type)}`;
    throw new RegoError('rego_type_error', reason, step.at);
  });
}

function comparison(name: string, [left, right]: [Typed, Typed]): string | undefined {
  if (name === 'equal' || name === 'neq') return `${name === 'neq' ? '!' : ''}(${equality(left, right)})`;
  return COMPARISONS.has(name) ? `compare(${left.js}, ${right.js}) ${COMPARISONS.get(name)} 0` : undefined;
}

/** What `guarded` does, less the checks that are settled at load. Each site has one callee, which V8 can inline. */
function callDirectly({ block, context }: Site, { params, call: work }: Builtin, args: Typed[]): string {
  const { code } = block;
  const lengths = args.flatMap((arg, index) => {
    const wanted = params[index] as Type;
    block.requireType(arg, wanted);
    const type = arg.type & wanted;
    return type === STRING ? `${arg.js}.length` : type & STRING ? `lengthOf(${arg.js})` : [];
  });
  const result = code.name('v');
  code.line(`spend(${[CALL_WORK, ...lengths].join(' + ')}); let ${result};`);
  const operands = [context, ...args.map(({ js }) => js)].join();
  code.line(`try { ${result} = ${code.constant(work)}.call(${operands}); } catch (thrown) { absorb(thrown); }`);
  block.require(`${result} !== undefined`);
  return result;
}

/** `object.get` with a constant key, which is how policies read a field that may be absent. */
function fieldOr(block: Block, [object, , fallback]: [Typed, Typed, Typed], key: Operand): Typed {
  block.require(`${object.js}?.constructor === Object || isObject(${object.js})`);
  const found = block.code.hold(block.member(object.js, key));
  return untyped(block.code.hold(`${found} === undefined ? ${fallback.js} : ${found}`));
}

function call(site: Site, step: StepOf<'call'>): Typed {
  const { linker, block, context } = site;
  const { callee } = step;
  const args = step.args.map((arg) => block.value(arg));
  const invoke = (name: string): string => block.defined(`${name}(${[context, ...args.map(({ js }) => js)].join()})`);
  if (linker.mocked.has(callee)) {
    const name = linker.functionName(callee);
    return untyped(invoke(`(${context}.mocks?.get(${name}) ?? ${name})`));
  }
  if (callee instanceof RuleNode) return untyped(invoke(linker.functionName(callee)));

  checkTypes(callee, args, step);
  const inline = comparison(callee.name, args as [Typed, Typed]);
  if (inline) return { js: block.code.hold(inline), type: BOOLEAN };
  const tested = TYPE_TESTS.get(callee.name);
  if (tested) return { js: block.code.hold(`typeOf(${args[0]?.js}) === ${tested}`), type: BOOLEAN };
  const [, key] = step.args;
  if (callee.name === 'object.get' && !linker.strict && key?.kind === 'constant' && typeof key.value === 'string') {
    return fieldOr(block, args as [Typed, Typed, Typed], key);
  }
  const result = linker.strict ? invoke(linker.functionName(callee)) : callDirectly(site, callee, args);
  return callee.isRelation ? block.iterate(result, step.at).value : { js: result, type: callee.result };
}

function replace({ linker, block, context }: Site, { replacements }: StepOf<'with'>): Typed {
  const { code } = block;
  const js = replacements.reduce((outer, replacement) => {
    if (replacement.target === 'function') {
      const mock =
        'callee' in replacement
          ? linker.functionName(replacement.callee)
          : `() => ${block.value(replacement.value).js}`;
      return code.hold(`${outer}.withFunction(${linker.functionName(replacement.replaced)}, ${mock})`);
    }
    const change = `${code.constant(replacement.path)}, ${block.value(replacement.value).js}`;
    return code.hold(
      replacement.target === 'input'
        ? `${outer}.withInput(${change})`
        : `${outer}.withData(${code.constant(linker.document(linker.root))}, ${change})`,
    );
  }, context);
  return { js, type: ANY };
}
