// What can be known of an authorization rule's conditions before there is a request.
import type { Reach } from '@usher/authorization';
import { CelError, LazyFields, type Value } from '@usher/cel';
import { compileExpression } from '@usher/manifests';

type Attributes = 'resourceAttributes' | 'nonResourceAttributes';

/** CEL gets past an error only where its value cannot matter, so an error can stand for any value at all. */
const ANY = new CelError('any value');
const USER_FIELDS = ['user', 'uid', 'groups', 'extra'];
const FIELDS = {
  resourceAttributes: ['namespace', 'verb', 'group', 'version', 'resource', 'subresource', 'name'],
  nonResourceAttributes: ['path', 'verb'],
};

const partlyKnown = (fields: string[], known: Record<string, Value>): Value =>
  new LazyFields('request', fields, (name) => known[name] ?? ANY);

const STRING_OR_COMMENT = /\/\/[^\n]*|\b[rR]('''|"""|'|")[^]*?\1|('''|"""|'|")(?:\\[^]|[^\\])*?\2/g;

/** Every supported kube-apiserver has these, and they give a value for any arguments of the right type. */
const TOTAL_FUNCTIONS = new Set('has size contains startsWith endsWith lowerAscii all exists exists_one in'.split(' '));

/** Gives a test of whether the rule can decide any request with these attributes. */
export function mayDecide(rule: Reach): (type: Attributes, known?: Record<string, string>) => boolean {
  // A selector may be present or absent, and `has()` cannot be left unknown.
  const programs = rule.requestConditions
    .filter((source) => !/(field|label)Selector/.test(source))
    .map((source) => compileExpression('authorizerCondition', source).program);
  return (type, known = {}) => {
    const request = partlyKnown([...USER_FIELDS, type], { [type]: partlyKnown(FIELDS[type], known) });
    return programs.every((program) => program?.evaluate({ request }) !== false);
  };
}

export function stringsIn(source: string): string[] {
  const literals = (source.match(STRING_OR_COMMENT) ?? []).filter((text) => !text.startsWith('//'));
  return literals.map((text) => text.replace(/^[rR]?['"]+|['"]+$/g, ''));
}

/**
 * Whether a condition gives true or false for every request with these attributes. It errs on the side of no.
 * kube-apiserver follows its failurePolicy on an error, where Usher might have had no opinion.
 */
function cannotFail(source: string, type: Attributes): boolean {
  const code = source
    .replace(STRING_OR_COMMENT, (text) => (text.startsWith('//') ? '' : '""'))
    .replace(/has\(request\.\w+\)/g, 'true')
    .replace(/\bin\s*\[/g, '== [');
  const absent = type === 'resourceAttributes' ? 'nonResourceAttributes' : 'resourceAttributes';
  const calls = [...code.matchAll(/(\w+)\s*\(/g)].map(([, name = '']) => name);
  const indexesOrCounts = /[\w)\]"]\s*\[|[-*/%`]|\d\s*\+|\+\s*\d|\.\s*\?|extra\s*\.|Selector/;
  return !code.includes(absent) && !indexesOrCounts.test(code) && calls.every((name) => TOTAL_FUNCTIONS.has(name));
}

/** A line break ends a comment that would swallow the bracket. */
const bracketed = (source: string): string => `(${source.trim()}${source.includes('//') ? '\n' : ''})`;

function branch(rules: readonly Reach[], type: Attributes): string {
  const alternatives = rules
    .filter((rule) => mayDecide(rule)(type))
    .map(({ requestConditions }) => requestConditions.filter((source) => cannotFail(source, type)))
    .map((conditions) => conditions.map(bracketed).join(' &&\n  '));
  if (alternatives.includes('')) return 'true';
  return [...new Set(alternatives)].map((each) => `(${each})`).join(' ||\n') || 'false';
}

/** True for every request that one of the rules can decide. Conditions that could fail are left to Usher. */
export function decidableRequests(rules: readonly Reach[]): string {
  const [resources, others] = [branch(rules, 'resourceAttributes'), branch(rules, 'nonResourceAttributes')];
  return `has(request.resourceAttributes) ?\n${resources}\n: ${others}`;
}
