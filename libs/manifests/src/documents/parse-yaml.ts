import { isJsonObject, type Json } from '@usher/json';
import type { Steps } from '../steps.ts';
import { readSimpleYaml } from './simple-yaml.ts';
import { parseYamlTree, SyntaxFault } from './yaml-tree.ts';
import { treeToJson, type Reading, type Remark } from './yaml-values.ts';

export interface Span {
  start: number;
  end: number;
}

export interface Parsed {
  value: Json;
  remarks: Remark[];
  /** Where each of a List's `items` is written, so that finding a position need not parse them all. */
  items?: Span[];
}

/** js-yaml reads this much in a few milliseconds. */
const LARGE_DOCUMENT_LENGTH = 32 * 1024;

function parseWhole(text: string, reading: Reading): Parsed {
  const value = readSimpleYaml(text);
  return value === undefined ? treeToJson(parseYamlTree(text), reading) : { value, remarks: [] };
}

/** Cuts the block sequence under a top-level `items:` at its dashes. */
function findItems(text: string): Span[] {
  const heading = /^items: *\r?\n(?:\s*#.*\r?\n)?( *)-\s/m.exec(text);
  if (!heading) return [];
  const indent = (heading[1] as string).length;
  const shallowLines = new RegExp(`^ {0,${indent}}[^\\s#]\\s?`, 'gm');
  shallowLines.lastIndex = heading.index + 1;
  const items: Span[] = [];
  for (const { 0: line, index } of text.matchAll(shallowLines)) {
    const previous = items.at(-1);
    if (previous) previous.end = index;
    if (line[indent] !== '-' || line.length !== indent + 2) break;
    items.push({ start: index, end: text.length });
  }
  return items;
}

/**
 * Reads a List one item at a time, so that the caller can pause and no tree of the whole is built. A wrong cut
 * leaves a quote or bracket open, or an alias without its anchor, and so throws.
 */
function* parseList(text: string, items: Span[], reading: Reading): Steps<Parsed | undefined> {
  const head = parseWhole(text.slice(0, items[0]?.start), reading);
  const tailStart = items.at(-1)?.end ?? 0;
  const tail = parseWhole(`items:\n${text.slice(tailStart)}`, reading);
  const [before, after] = [head.value, tail.value];
  if (!isJsonObject(before) || !isJsonObject(after) || before.items !== null || after.items !== null) return undefined;
  const repeatsKey = Object.keys(after).some((key) => key !== 'items' && Object.hasOwn(before, key));
  if (repeatsKey || head.remarks.length + tail.remarks.length > 0) return undefined;

  const values: Json[] = [];
  const remarks: Remark[] = [];
  for (const [index, { start, end }] of items.entries()) {
    yield;
    const item = parseWhole(text.slice(start, end), reading);
    if (!Array.isArray(item.value) || item.value.length !== 1) return undefined;
    values.push(item.value[0] as Json);
    for (const each of item.remarks) {
      remarks.push({ ...each, offset: start + each.offset, path: ['items', index, ...each.path.slice(1)] });
    }
  }
  return { value: { ...before, ...after, items: values }, remarks, items };
}

/** Parses one document. Throws a SyntaxFault. */
export function* parseYaml(text: string, reading: Reading): Steps<Parsed> {
  const items = text.length > LARGE_DOCUMENT_LENGTH ? findItems(text) : [];
  const { aliasAllowance } = reading;
  try {
    const list = items.length > 1 ? yield* parseList(text, items, reading) : undefined;
    if (list) return list;
  } catch (error) {
    // Reading the document whole decides whether the fault is real.
    if (!(error instanceof SyntaxFault)) throw error;
  }
  reading.aliasAllowance = aliasAllowance;
  return parseWhole(text, reading);
}
