import { isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { MAX_DEPTH } from '../limits.ts';
import type { Path, Problem } from '../problem.ts';
import { resolveScalar } from './yaml-scalars.ts';
import { PLAIN, SyntaxFault, tooDeep, type Pair, type YamlNode } from './yaml-tree.ts';

/** Something wrong after which reading goes on. */
export interface Remark {
  offset: number;
  path: Path;
  severity: Problem['severity'];
  message: string;
  hint?: string;
}

export interface Reading {
  /** As kube-apiserver reads manifests. Otherwise as kubectl does, where a key may override a merged one. */
  readonly strict: boolean;
  /** As kubectl reads an object: the last of a repeated key counts. Otherwise that is an error. */
  readonly allowsRepeats?: boolean | undefined;
  /** How many characters aliases may still repeat. */
  aliasAllowance: number;
}

interface Context {
  reading: Reading;
  path: (string | number)[];
  remarks: Remark[];
  /** What aliases refer to, converted once and shared. */
  shared: Map<YamlNode, Converted>;
}

interface Converted {
  value: Json;
  /** Roughly the length of its JSON, aliases written out. */
  size: number;
  height: number;
}

const NULL: Converted = { value: null, size: 4, height: 0 };

export function isMergeKey(key: YamlNode | null): boolean {
  return key?.tag === PLAIN && key.content.kind === 'scalar' && key.content.text === '<<';
}

/** Undefined for a key that JSON cannot have. */
export function keyName(key: YamlNode | null): string | undefined {
  if (key?.content.kind === 'alias') return keyName(key.content.target);
  const value = key?.content.kind === 'scalar' ? resolveScalar(key.content.text, key.tag) : undefined;
  return value == null ? undefined : String(value);
}

function remark(
  context: Context,
  node: YamlNode,
  message: string,
  hint?: string,
  severity: Remark['severity'] = 'error',
): void {
  context.remarks.push({ offset: node.start, path: [...context.path], severity, message, hint });
}

function convertScalar(node: YamlNode, text: string, context: Context): Converted {
  if (node.tag?.startsWith('!')) {
    const hint = 'to keep the "!", put the whole value in quotes';
    remark(context, node, `YAML reads "${node.tag}" as a tag and drops it from the value`, hint, 'warning');
  }
  const value = resolveScalar(text, node.tag);
  if (value === undefined) remark(context, node, 'the value does not fit its YAML tag');
  else if (typeof value !== 'number' || Number.isFinite(value)) return { value, size: text.length + 3, height: 0 };
  else remark(context, node, `YAML reads ${text} as a number that JSON cannot hold`, 'put it in quotes');
  return { value: text, size: text.length + 3, height: 0 };
}

function convertAlias(node: YamlNode, target: YamlNode, context: Context): Converted {
  // The anchor's own place has had its remarks already.
  const converted = context.shared.get(target) ?? convert(target, { ...context, remarks: [] });
  context.shared.set(target, converted);
  context.reading.aliasAllowance -= converted.size;
  if (context.reading.aliasAllowance < 0) {
    throw new SyntaxFault('YAML aliases expand the file beyond its limit: ten times its size, plus 1 MiB', node.start);
  }
  return converted;
}

function convertChild(node: YamlNode | null, step: string | number, parent: Converted, context: Context): Json {
  context.path.push(step);
  if (node && context.path.length > MAX_DEPTH) throw tooDeep(node.start);
  const { value, size, height } = convert(node, context);
  if (node && context.path.length + height > MAX_DEPTH) throw tooDeep(node.start);
  context.path.pop();
  parent.size += size;
  parent.height = Math.max(parent.height, height + 1);
  return value;
}

function remarkDuplicate(key: YamlNode, name: string, merged: boolean, context: Context): void {
  const [at, message] = [{ ...context, path: [...context.path, name] }, `duplicate field ${JSON.stringify(name)}`];
  if (context.reading.allowsRepeats) return remark(at, key, message, 'the last one counts', 'warning');
  const hint = merged ? 'Kubernetes refuses a key that is both merged with "<<" and set again' : 'keep one of them';
  remark(at, key, message, hint);
}

function convertMapping(node: YamlNode, pairs: Pair[], context: Context): Converted {
  const object: JsonObject = {};
  const result = { value: object, size: 2, height: 0 };
  let merged: Set<string> | undefined;

  for (const { key, value } of pairs) {
    const name = keyName(key);
    if (!key || name === undefined) {
      remark(context, key ?? node, 'a key must be a string, a number or a boolean', 'put it in quotes');
    } else if (isMergeKey(key)) {
      merge(convertChild(value, name, result, context), object, (merged ??= new Set()), key, context);
    } else {
      result.size += key.content.kind === 'alias' ? convert(key, context).size : name.length + 3;
      const wasMerged = merged?.delete(name) ?? false;
      if (Object.hasOwn(object, name) && (context.reading.strict || !wasMerged)) {
        remarkDuplicate(key, name, wasMerged, context);
      }
      setOwn(object, name, convertChild(value, name, result, context));
    }
  }
  return result;
}

/** Of one key's sources the first wins, but together they replace whatever is written above them. */
function merge(sources: Json, object: JsonObject, merged: Set<string>, key: YamlNode, context: Context): void {
  const taken = new Set<string>();
  for (const source of Array.isArray(sources) ? sources : [sources]) {
    if (!isJsonObject(source)) return remark(context, key, '"<<" merges a mapping or a list of mappings');
    for (const [name, value] of Object.entries(source)) {
      const isRepeat = Object.hasOwn(object, name) && (context.reading.strict || !merged.has(name));
      if (isRepeat) remarkDuplicate(key, name, true, context);
      if (taken.has(name)) continue;
      setOwn(object, name, value);
      taken.add(name);
      merged.add(name);
    }
  }
}

function convert(node: YamlNode | null, context: Context): Converted {
  if (!node) return NULL;
  const { content } = node;
  if (content.kind === 'scalar') return convertScalar(node, content.text, context);
  if (content.kind === 'alias') return convertAlias(node, content.target, context);
  if (content.kind === 'mapping') return convertMapping(node, content.pairs, context);
  const result: Converted = { value: null, size: 2, height: 0 };
  result.value = content.items.map((item, index) => convertChild(item, index, result, context));
  return result;
}

/** Throws a SyntaxFault when a limit is passed. */
export function treeToJson(root: YamlNode | null, reading: Reading): { value: Json; remarks: Remark[] } {
  const context: Context = { reading, path: [], remarks: [], shared: new Map() };
  return { value: convert(root, context).value, remarks: context.remarks };
}
