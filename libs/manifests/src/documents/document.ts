import { getOwn, isJsonObject, type Json } from '@usher/json';
import { formatPath, type Path, type Position, type Problem } from '../problem.ts';
import { offsetOf, type Within } from './locate.ts';
import type { Parsed, Span } from './parse-yaml.ts';
import { parseYamlTree, skipBlank, SyntaxFault, type YamlNode } from './yaml-tree.ts';

export interface Document {
  value: Json;
  /** The position of a value, or of its nearest ancestor that is written. */
  locate(path?: Path, within?: Within): Position;
  problemAt(path: Path, message: string, hint?: string): Problem;
  /** The value at `path` as a document of its own, such as an item of a List. */
  child(path: Path): Document;
}

export type Amend = (document: Document) => Document;

type Locate = (path: Path, within?: Within) => Position;

function valueAt(root: Json, path: Path): Json {
  return path.reduce<Json>((value, step) => {
    if (typeof step === 'number') return (Array.isArray(value) ? value[step] : null) ?? null;
    return (isJsonObject(value) ? getOwn(value, step) : null) ?? null;
  }, root);
}

export function createDocument(value: Json, locate: Locate): Document {
  return {
    value,
    locate: (path = [], within) => locate(path, within),
    problemAt: (path, message, hint) => ({
      ...locate(path),
      field: formatPath(path),
      severity: 'error',
      message,
      ...(hint && { hint }),
    }),
    child: (prefix) => createDocument(valueAt(value, prefix), (path, within) => locate([...prefix, ...path], within)),
  };
}

/** JSON too large for the YAML reader has no tree, and its positions fall back to its start. */
function treeOrNothing(text: string): YamlNode | null {
  try {
    return parseYamlTree(text);
  } catch (error) {
    if (error instanceof SyntaxFault) return null;
    throw error;
  }
}

/** Finds offsets in one document. Few are ever asked for, so it parses again rather than keep every tree. */
export function offsetFinder(text: string, items: Parsed['items']): (path: Path, within?: Within) => number {
  let whole: YamlNode | null | undefined;
  let recent: { item: Span; tree: YamlNode | null } | undefined;

  return (path, within) => {
    if (path.length === 0) return skipBlank(text, 0);
    const [first, index, ...rest] = path;
    const item = first === 'items' && typeof index === 'number' ? items?.[index] : undefined;
    if (!item) return offsetOf(text, whole === undefined ? (whole = treeOrNothing(text)) : whole, path, within);

    const itemText = text.slice(item.start, item.end);
    const dash = /^ *-/.exec(itemText)?.[0];
    if (rest.length === 0) return item.start + skipBlank(itemText, dash?.length ?? 0);
    if (recent?.item !== item) recent = { item, tree: treeOrNothing(itemText) };
    return item.start + offsetOf(itemText, recent.tree, dash ? [0, ...rest] : rest, within);
  };
}

/** Replaces each List, at any depth, by its items. Those of a typed list, such as a PodList, take its type. */
export function expandLists(documents: Document[]): Document[] {
  return documents.flatMap((document) => {
    const list = document.value;
    if (!isJsonObject(list) || typeof list.kind !== 'string' || !list.kind.endsWith('List')) return [document];
    // A custom resource may be named AllowList, and be no list.
    const items = list.items === null || list.kind === 'List' ? (list.items ?? []) : list.items;
    if (!Array.isArray(items)) return [document];

    const type = { apiVersion: list.apiVersion ?? null, kind: list.kind.slice(0, -'List'.length) };
    return expandLists(
      items.map((item, index) => {
        const { locate } = document.child(['items', index]);
        return createDocument(type.kind && isJsonObject(item) ? { ...type, ...item } : item, locate);
      }),
    );
  });
}
