// The document under `data` that packages and rules form.
import { RegoError } from '../errors.ts';
import type { Module, Rule } from '../syntax/ast.ts';
import { RuleNode } from './steps.ts';

function nodeAt(root: RuleNode, path: readonly string[]): RuleNode {
  return path.reduce((node, key) => {
    if (!node.children.has(key)) node.children.set(key, new RuleNode([...node.path, key]));
    return node.children.get(key) as RuleNode;
  }, root);
}

function addRule(home: RuleNode, module: Module, rule: Rule): void {
  const path = [rule.name];
  for (const key of rule.path) {
    if (key.kind !== 'scalar' || typeof key.value !== 'string') break;
    path.push(key.value);
  }
  const keys = rule.path.slice(path.length - 1);
  const node = nodeAt(home, path);
  const kind = rule.args.length > 0 ? 'function' : keys.length > 0 ? 'object' : rule.contains ? 'set' : 'value';
  const refuse = (reason: string): never => {
    throw new RegoError('rego_type_error', reason, rule.at);
  };
  if (keys.length > 0 && (kind === 'function' || rule.isDefault))
    refuse(`the name of ${node.name} must consist of strings`);
  if (node.rules.length > 0 && (node.kind !== kind || node.arity !== rule.args.length))
    refuse(`conflicting rules ${node.name} found`);
  if (rule.isDefault && node.rules.some((other) => other.rule.isDefault))
    refuse(`multiple default rules ${node.name} found`);
  [node.kind, node.arity] = [kind, rule.args.length];
  node.rules.push({ module, rule, keys });
}

export function buildTree(modules: readonly Module[]): RuleNode {
  const root = new RuleNode([]);
  for (const module of modules) {
    const home = nodeAt(root, module.package);
    for (const rule of module.rules) addRule(home, module, rule);
  }
  for (const { kind, name, children, rules } of root.descendants()) {
    const [child] = children.values();
    if (child && kind !== 'package' && kind !== 'object') {
      throw new RegoError('rego_type_error', `rule ${name} conflicts with ${child.name}`, rules[0]?.rule.at);
    }
  }
  return root;
}
