// js-yaml reads the syntax. Its listener swaps each result for a node with a position, which leaves scalars,
// duplicate keys, merges and aliases to `yaml-values.ts`, where they get Kubernetes' meaning.
import { FAILSAFE_SCHEMA, load, Type, YAMLException, type LoadOptions, type State } from 'js-yaml';
import { MAX_DEPTH, MAX_YAML_NODES } from '../limits.ts';

/** Something that ends the reading of a document, at an offset of its text. */
export class SyntaxFault extends Error {
  readonly offset: number;
  readonly hint: string | undefined;

  constructor(message: string, offset: number, hint?: string) {
    super(message);
    this.offset = offset;
    this.hint = hint;
  }
}

export interface Pair {
  key: YamlNode | null;
  value: YamlNode | null;
}

export type Content =
  | { kind: 'scalar'; text: string }
  | { kind: 'sequence'; items: (YamlNode | null)[] }
  | { kind: 'mapping'; pairs: Pair[] }
  | { kind: 'alias'; target: YamlNode };

/** The tag of a plain scalar that has none of its own, whose type therefore follows from its text. */
export const PLAIN = '?';

export class YamlNode {
  readonly content: Content;
  /** At its tag or anchor, if it has one. */
  readonly start: number;
  tag: string | null = null;
  /** Among the nodes read for its parent. */
  index = 0;

  constructor(content: Content, start: number) {
    this.content = content;
    this.start = start;
  }

  // js-yaml turns a key into a string. With these two, that string leads back to the key's node.
  get [Symbol.toStringTag](): string {
    return 'YamlNode';
  }

  toString(): string {
    return String(this.index);
  }
}

interface ParserState extends Omit<State, 'kind'> {
  kind: string | null;
  tag: string | null;
  anchor: string | null;
}

interface Frame {
  opened: number;
  children: YamlNode[];
}

const ANY_TAG = FAILSAFE_SCHEMA.extend(
  (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
);

const QUOTE_HINT = 'if this is a text or an expression, put it in quotes or in a block after ">-"';

/** Skips white space and comments. */
export function skipBlank(text: string, offset: number): number {
  let inComment = false;
  for (; offset < text.length; offset++) {
    const character = text[offset];
    if (character === '\n' || character === '\r') inComment = false;
    else if (character === '#') inComment = true;
    else if (!inComment && character !== ' ' && character !== '\t') break;
  }
  return offset;
}

function pairsOf(mapping: object, children: YamlNode[]): Pair[] {
  return Object.entries(mapping as Record<string, YamlNode | null>).map(([index, value]) => ({
    key: children[Number(index)] ?? null,
    value,
  }));
}

/** `[a: b]` holds a mapping for which js-yaml opens no node. */
function itemOf(item: object | null, children: YamlNode[], start: number): YamlNode | null {
  if (item === null || item instanceof YamlNode) return item;
  const pairs = pairsOf(item, children);
  return new YamlNode({ kind: 'mapping', pairs }, pairs[0]?.key?.start ?? start);
}

function aliasAt(text: string, start: number, anchors: Map<string, YamlNode>): Content {
  const name = /[^\s,[\]{}]*/y;
  name.lastIndex = start + 1;
  const target = anchors.get(name.exec(text)?.[0] ?? '');
  if (!target) throw new SyntaxFault('an alias cannot stand inside its own anchor', start);
  return { kind: 'alias', target };
}

function closeNode(state: ParserState, { opened, children }: Frame, anchors: Map<string, YamlNode>): YamlNode | null {
  const result: unknown = state.result;
  // A node that was first tried as a mapping's key closes twice.
  if (result instanceof YamlNode && result === children.at(-1)) return result;

  const start = Math.min(skipBlank(state.input, opened), state.position);
  if (state.kind === 'scalar') return new YamlNode({ kind: 'scalar', text: result as string }, start);
  if (state.kind === 'mapping')
    return new YamlNode({ kind: 'mapping', pairs: pairsOf(result as object, children) }, start);
  if (state.kind === 'sequence') {
    const items = (result as (object | null)[]).map((item) => itemOf(item, children, start));
    return new YamlNode({ kind: 'sequence', items }, start);
  }
  if (start === state.position) return null;
  if (state.input[start] === '*') return new YamlNode(aliasAt(state.input, start, anchors), start);
  const empty = new YamlNode({ kind: 'scalar', text: '' }, start);
  empty.tag = PLAIN;
  return empty;
}

function createListener(): (event: string, state: State) => void {
  const frames: Frame[] = [];
  const anchors = new Map<string, YamlNode>();
  let count = 0;

  return (event, parser) => {
    const state = parser as ParserState;
    if (event === 'open') {
      if (++count > MAX_YAML_NODES) {
        throw new SyntaxFault(`the object has more than ${MAX_YAML_NODES} keys and values`, state.position);
      }
      frames.push({ opened: state.position, children: [] });
      return;
    }
    const node = closeNode(state, frames.pop() as Frame, anchors);
    state.result = node;
    if (!node) return;
    node.tag = state.tag ?? node.tag;
    node.index = (frames.at(-1)?.children.push(node) ?? 1) - 1;
    if (state.anchor === null) return;
    // js-yaml would read `!a && b` as a tag, an anchor and the value `b`.
    if (!/^[\w-]+$/.test(state.anchor)) {
      throw new SyntaxFault('an anchor\'s name may hold only letters, digits, "-" and "_"', node.start, QUOTE_HINT);
    }
    anchors.set(state.anchor, node);
  };
}

function hintFor(reason: string, text: string, offset: number): string | undefined {
  if (text.startsWith('```', offset)) return 'remove the Markdown fence';
  if (/[:-]\u00a0|^ *\u00a0/m.test(text))
    return 'this document has a no-break space (U+00A0) where YAML needs a plain one';
  if (reason.includes('tab characters')) return 'indent with spaces';
  if (reason.includes('unknown escape')) return 'in double quotes a backslash is written twice; or use single quotes';
  if (/alias|tag|chomping|line break is expected/.test(reason)) return QUOTE_HINT;
  const lineSoFar = text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset);
  return lineSoFar.includes(': ') ? QUOTE_HINT : undefined;
}

/** The tree of one document, or null when that is empty. Throws a SyntaxFault. */
export function parseYamlTree(text: string): YamlNode | null {
  const options = { schema: ANY_TAG, listener: createListener(), maxDepth: MAX_DEPTH + 2 } as LoadOptions;
  try {
    return (load(text, options) ?? null) as YamlNode | null;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (!error.mark)
      throw new SyntaxFault('text follows the end of the document', text.search(/^\.\.\./m), 'use "---"');
    const offset = Math.min(error.mark.position, text.trimEnd().length);
    if (error.reason.includes('maxDepth')) throw tooDeep(offset);
    throw new SyntaxFault(`invalid YAML: ${error.reason}`, offset, hintFor(error.reason, text, offset));
  }
}

export function tooDeep(offset: number): SyntaxFault {
  return new SyntaxFault(`the document is nested more than ${MAX_DEPTH} levels deep`, offset);
}
