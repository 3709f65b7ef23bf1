import { RegoError } from '../errors.ts';
import { spend } from '../meter.ts';
import { RuleNode, allSteps, type Operand, type Step } from './steps.ts';

/** Far above any real policy, and far below what the stack holds. */
const MAX_CHAIN = 500;

export function stepsOf(node: RuleNode): Step[] {
  return node.definitions.flatMap(({ branches }) => branches.flatMap(({ body }) => allSteps(body)));
}

/** The rules that a reference may reach. */
function reachedBy(node: RuleNode, path: readonly Operand[], depth: number): RuleNode[] {
  spend(16);
  if (node.kind !== 'package') return node.kind === 'function' ? [] : node.descendants();
  const key = path[depth];
  const children = key?.kind === 'constant' ? [node.children.get(key.value as string)] : [...node.children.values()];
  return children.flatMap((child) => (child ? reachedBy(child, path, depth + 1) : []));
}

function dependenciesOf(node: RuleNode, root: RuleNode): RuleNode[] {
  return stepsOf(node).flatMap((step) => {
    if (step.op === 'lookup') return step.base === 'data' ? reachedBy(root, step.path, 0) : [];
    const callees =
      step.op === 'with'
        ? step.replacements.map((each) => 'callee' in each && each.callee)
        : [step.op === 'call' && step.callee];
    return callees.filter((callee) => callee instanceof RuleNode);
  });
}

export function refuseRecursion(root: RuleNode): void {
  const done = new Set<RuleNode>();
  const visit = (node: RuleNode, chain: RuleNode[]): void => {
    if (done.has(node)) return;
    const at = node.definitions[0]?.at;
    if (chain.includes(node)) {
      const circle = [...chain.slice(chain.indexOf(node)), node].map(({ name }) => name).join(' -> ');
      throw new RegoError('rego_recursion_error', `rule ${node.name} is recursive: ${circle}`, at);
    }
    if (chain.length > MAX_CHAIN)
      throw new RegoError('rego_compile_error', `rules depend on each other over ${MAX_CHAIN} deep`, at);
    for (const next of dependenciesOf(node, root)) visit(next, [...chain, node]);
    done.add(node);
  };
  for (const node of root.descendants()) visit(node, []);
}
