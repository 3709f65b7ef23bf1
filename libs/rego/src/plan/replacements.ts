import { RegoError } from '../errors.ts';
import { namesOf, type Term } from '../syntax/ast.ts';
import { findCallee, type Surroundings } from './callees.ts';
import type { Scope } from './scope.ts';
import type { Callee, Operand, Replacement } from './steps.ts';

interface Body {
  scope: Scope;
  surroundings: Surroundings;
  term(term: Term): Operand;
}

function functionNamed(term: Term, { scope, surroundings }: Body): Callee | undefined {
  const names = namesOf(term);
  if (!names || scope.declaration(names[0] as string)) return undefined;
  const callee = findCallee(names, scope.globals, surroundings.root);
  return callee && 'rules' in callee && callee.kind !== 'function' ? undefined : callee;
}

/** One `with target as value`. */
export function lowerReplacement(body: Body, target: Term, value: Term): Replacement {
  const refuse = (reason: string): never => {
    throw new RegoError('rego_compile_error', reason, target.at);
  };
  const replaced = functionNamed(target, body);
  if (replaced) {
    if (/^(?:internal\.|walk$|print$)/.test(replaced.name)) refuse(`with keyword cannot replace ${replaced.name}`);
    const callee = functionNamed(value, body);
    if (callee && callee.arity !== replaced.arity) refuse(`${callee.name}: arity mismatch with ${replaced.name}`);
    return callee
      ? { target: 'function', replaced, callee }
      : { target: 'function', replaced, value: body.term(value) };
  }

  const [first = '', ...rest] = namesOf(target) ?? [];
  const [base, ...path] = [...(body.scope.globals.get(first) ?? [undefined]), ...rest] as string[];
  if (base !== 'input' && base !== 'data')
    return refuse(
      `with keyword target ${namesOf(target)?.join('.') ?? ''} must be input, data, or a function that Usher provides`,
    );
  for (let length = 1; base === 'data' && length < path.length; length++) {
    const above = body.surroundings.root.find(path.slice(0, length));
    if (!above) break;
    if (above.kind !== 'package') refuse('with keyword cannot partially replace virtual document(s)');
  }
  return { target: base, path, value: body.term(value) };
}
