import type { Path, Position } from '../problem.ts';
import { skipBlank, type Pair, type YamlNode } from './yaml-tree.ts';
import { isMergeKey, keyName } from './yaml-values.ts';

/** Where in a field to point: at its key, or at an offset within its string. By default, at its value. */
export type Within = 'key' | number;

const pairsByName = new WeakMap<YamlNode, Map<string | undefined, Pair>>();

function followAlias(node: YamlNode): YamlNode {
  return node.content.kind === 'alias' ? node.content.target : node;
}

function indexPairs(node: YamlNode): Map<string | undefined, Pair> {
  let index = pairsByName.get(node);
  if (index) return index;
  pairsByName.set(node, (index = new Map()));
  for (const pair of node.content.kind === 'mapping' ? node.content.pairs : []) {
    if (!isMergeKey(pair.key) || !pair.value) index.set(keyName(pair.key), pair);
    else {
      const { content } = pair.value;
      for (const source of content.kind === 'sequence' ? content.items : [pair.value]) {
        for (const [name, merged] of source ? indexPairs(followAlias(source)) : []) {
          if (!index.has(name)) index.set(name, merged);
        }
      }
    }
  }
  return index;
}

function childOf(parent: YamlNode, step: string | number): Pair | undefined {
  const node = followAlias(parent);
  if (typeof step === 'string') return indexPairs(node).get(step);
  const value = node.content.kind === 'sequence' ? node.content.items[step] : undefined;
  return value ? { key: null, value } : undefined;
}

function skipProperties(text: string, offset: number): number {
  while (text[offset] === '!' || text[offset] === '&') {
    while (/\S/.test(text[offset] ?? '')) offset++;
    offset = skipBlank(text, offset);
  }
  return offset;
}

const HEX_DIGITS: Record<string, number> = { x: 2, u: 4, U: 8 };

/** The length of what is written at `offset`, and how many of the string's visible characters it stands for. */
function writtenUnit(text: string, offset: number, style: string | undefined): [length: number, visible: number] {
  const character = text[offset] ?? '';
  if (style === "'" && character === "'") return [2, 1];
  if (style !== '"' || character !== '\\') return [1, /\s/.test(character) ? 0 : 1];
  const escape = text[offset + 1] ?? '';
  const digits = HEX_DIGITS[escape];
  if (!digits) return [2, /[\sfnrtv_LP]/.test(escape) ? 0 : 1];
  const codePoint = Math.min(parseInt(text.slice(offset + 2, offset + 2 + digits), 16), 0x10ffff);
  return [2 + digits, String.fromCodePoint(codePoint).trim().length];
}

/** Every style of scalar changes only white space and escapes, so counting the other characters finds the place. */
function offsetInScalar(text: string, start: number, value: string, within: number): number {
  let offset = skipProperties(text, start);
  const style = text[offset];
  if (style === '"' || style === "'") offset++;
  if (style === '|' || style === '>') while (/[^\r\n]/.test(text[offset] ?? '')) offset++;

  const isAtEnd = value.slice(within).trim() === '';
  let before = value.slice(0, within).replace(/\s/g, '').length;
  while (offset < text.length && !(isAtEnd && before <= 0)) {
    const [length, visible] = writtenUnit(text, offset, style);
    if (visible > 0 && before <= 0) break;
    before -= visible;
    offset += length;
  }
  return offset;
}

/** A scalar is shown by its value, and a collection, or a field that is not written, by the nearest key. */
export function offsetOf(text: string, root: YamlNode | null, path: Path, within?: Within): number {
  let found: Pair = { key: null, value: root };
  for (const step of path) {
    const child = found.value && childOf(found.value, step);
    if (!child) return (found.key ?? found.value)?.start ?? 0;
    found = child;
  }
  const value = found.value && followAlias(found.value);
  if (value?.content.kind !== 'scalar' || within === 'key') return (found.key ?? found.value)?.start ?? 0;
  return within === undefined ? value.start : offsetInScalar(text, value.start, value.content.text, within);
}

function lineStarts(text: string): number[] {
  const plain = text.replace(/\r(?!\n)/g, '\n');
  const starts = [0];
  for (let at = plain.indexOf('\n'); at >= 0; at = plain.indexOf('\n', at + 1)) starts.push(at + 1);
  return starts;
}

/** Turns offsets into positions. The lines are indexed only when the first one is asked for. */
export function positionFinder(file: string, text: string): (offset: number) => Position {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= lineStarts(text);
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file, line: low + 1, column: offset - (starts[low] as number) + 1 };
  };
}
