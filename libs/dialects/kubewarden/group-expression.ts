// A policy group's expression: CEL's syntax, with only the members and the logical operators.
import { parseExpression, type Node } from '@usher/cel';

/** Tells whether a member accepts the request. Undefined is for not known, and spreads as an error does in CEL. */
export type AskMember = (name: string) => Promise<boolean | undefined>;
export type GroupExpression = (ask: AskMember) => Promise<boolean | undefined>;

/** Throws what is wrong with it. The result asks from left to right, and only until the value is settled. */
export function compileGroupExpression(source: string, members: readonly string[]): GroupExpression {
  const { root, message } = parseExpression(source);
  if (!root) throw new Error(message);

  function compile(node: Node): GroupExpression {
    const text = (): string => JSON.stringify(source.slice(node.start, node.end).slice(0, 60));
    if (node.kind === 'literal' && typeof node.constant === 'boolean') return async () => node.constant === true;
    if (node.kind === 'logical') {
      const [terms, decisive] = [node.terms.map(compile), node.operator === '||'];
      return async (ask) => {
        let isKnown = true;
        for (const term of terms) {
          const value = await term(ask);
          if (value === decisive) return decisive;
          isKnown &&= value !== undefined;
        }
        return isKnown ? !decisive : undefined;
      };
    }
    if (node.kind === 'call' && node.args.length === 0) {
      if (members.includes(node.name)) return (ask) => ask(node.name);
      throw new Error(`${text()} is none of the group's policies, which are ${members.join(', ')}`);
    }
    if (node.kind === 'call' && ['!_', '_==_', '_!=_'].includes(node.name)) {
      const [left, right] = node.args.map(compile) as [GroupExpression, GroupExpression?];
      return async (ask) => {
        const [one, other] = [await left(ask), right ? await right(ask) : true];
        return one === undefined || other === undefined ? undefined : (one === other) === (node.name === '_==_');
      };
    }
    throw new Error(`${text()} is not allowed: call the policies as name(), and join them with &&, ||, !, == and !=`);
  }
  return compile(root);
}
