// A module: its package, imports and rules.
import type { Place } from '../errors.ts';
import { namesOf, type Branch, type Import, type Literal, type Module, type Rule, type Term } from './ast.ts';
import { parseBlock, parseList, parseLiteral, parsePath, parseTermOrPair } from './expressions.ts';
import { tokenize } from './lexer.ts';
import { FUTURE_KEYWORDS, TokenStream } from './token-stream.ts';

export type RegoVersion = 'v0' | 'v1';

/** Of a package, an import or a rule's head. Passes recurse over the tree that they form. */
const MAX_PATH_LENGTH = 100;

export function parseModule(text: string, source: number, version: RegoVersion): Module {
  const tokens = new TokenStream(tokenize(text, source));
  const at = tokens.peek();
  let isV1 = version === 'v1';
  if (isV1) enable(tokens, FUTURE_KEYWORDS);
  tokens.expect('package');
  const module: Module = { at, package: parseNames(tokens), imports: [], rules: [] };

  while (tokens.peek().kind !== 'end') {
    if (tokens.accept(';')) continue;
    if (tokens.accept('import')) {
      const imported = parseImport(tokens);
      isV1 ||= imported.path[0] === 'rego';
      module.imports.push(imported);
    } else for (const rule of parseRule(tokens, isV1)) module.rules.push(rule);
  }
  return module;
}

function enable(tokens: TokenStream, keywords: string[]): void {
  for (const keyword of keywords) tokens.keywords.add(keyword);
}

function parseHeadPath(tokens: TokenStream): Term[] {
  const path = parsePath(tokens);
  return path.length < MAX_PATH_LENGTH ? path : tokens.refuse(`the path has over ${MAX_PATH_LENGTH} parts`);
}

function parseNames(tokens: TokenStream): string[] {
  const at = tokens.name();
  const names = namesOf({ kind: 'ref', at, base: { kind: 'name', at, name: at.text }, path: parseHeadPath(tokens) });
  return names ?? tokens.refuse('a path must consist of names and strings', at);
}

function parseImport(tokens: TokenStream): Import {
  const at = tokens.peek();
  const path = parseNames(tokens);
  const [root, second, keyword = ''] = path;
  const name = path.join('.');
  if (name === 'rego.v1' || name === 'future.keywords') enable(tokens, FUTURE_KEYWORDS);
  else if (name === 'future.keywords.not') tokens.notCoversOperands = true;
  else if (root === 'future' && second === 'keywords' && path.length === 3 && FUTURE_KEYWORDS.includes(keyword)) {
    enable(tokens, keyword === 'every' ? [keyword, 'in'] : [keyword]);
  } else if (root !== 'data' && root !== 'input') tokens.refuse(`unexpected import path ${name}`, at);
  return { at, path, alias: tokens.accept('as') ? tokens.name().text : (path.at(-1) as string) };
}

function truth(at: Place): Term {
  return { kind: 'scalar', at, value: true };
}

function parseValue(tokens: TokenStream): Term | undefined {
  return tokens.accept(':=') || tokens.accept('=') ? parseTermOrPair(tokens) : undefined;
}

/** Empty for a rule that has none. */
function parseRuleBody(tokens: TokenStream, isV1: boolean): Literal[] {
  if (!tokens.accept('if')) {
    if (!tokens.at('{')) return [];
    return isV1 ? tokens.refuse('`if` keyword is required before rule body') : parseBlock(tokens);
  }
  if (!tokens.at('{')) return [parseLiteral(tokens)];
  // A brace may also open the one expression, as in `if {1, 2} == x`.
  const single = tokens.attempt(() => {
    const literal = parseLiteral(tokens);
    return literal.expression.kind === 'term' && literal.expression.term.kind === 'collection' ? undefined : [literal];
  });
  return single ?? parseBlock(tokens);
}

/** Several rules when bodies follow one another under one head. */
function parseRule(tokens: TokenStream, isV1: boolean): Rule[] {
  const isDefault = tokens.accept('default');
  const at = tokens.name();
  const path = parseHeadPath(tokens);
  const hasArgs = tokens.touches('(') && tokens.accept('(');
  const args = hasArgs ? parseList(tokens, ')') : [];
  let contains = !hasArgs && tokens.accept('contains');
  let value = contains ? parseTermOrPair(tokens) : parseValue(tokens);

  if (!value && !hasArgs && path.length === 1 && !tokens.at('if')) {
    if (isV1) tokens.refuse('`contains` keyword is required for partial set rules', at);
    [contains, value] = [true, path.pop()];
  }
  const body = isDefault ? [] : parseRuleBody(tokens, isV1);
  if (!value && body.length === 0 && (isV1 || isDefault || !hasArgs)) tokens.unexpected('a value or a body');
  if (isDefault && contains) tokens.refuse('a default rule must have a value', at);
  if (at.text === 'input' || at.text === 'data') tokens.refuse(`rules must not shadow ${at.text}`, at);

  const first: Branch = { at, value: value ?? truth(at), body };
  const rule: Rule = { at, name: at.text, path, args, contains, isDefault, branches: [first] };
  while (body.length > 0 && tokens.at('else')) {
    if (contains || path.some(({ kind }) => kind !== 'scalar'))
      tokens.refuse('else keyword cannot be used on partial rules');
    const place = tokens.next();
    rule.branches.push({ at: place, value: parseValue(tokens) ?? truth(place), body: parseRuleBody(tokens, isV1) });
  }
  const rules = [rule];
  while (body.length > 0 && tokens.at('{')) {
    rules.push({ ...rule, at: tokens.peek(), branches: [{ ...first, body: parseRuleBody(tokens, isV1) }] });
  }
  return rules;
}
