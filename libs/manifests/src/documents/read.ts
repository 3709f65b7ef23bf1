import { aliasAllowance, formatMebibytes, MAX_DOCUMENT_FILE_BYTES, MAX_MANIFESTS_PER_FILE } from '../limits.ts';
import { fileProblem, formatPath, problemQuota, type Position, type Problem } from '../problem.ts';
import { runAtOnce, type Steps } from '../steps.ts';
import { createDocument, offsetFinder, type Document } from './document.ts';
import { positionFinder } from './locate.ts';
import type { ParseCache } from './parse-cache.ts';
import { outlineJson, parseJsonDocument } from './parse-json.ts';
import { parseYaml, type Parsed, type Span } from './parse-yaml.ts';
import { skipBlank, SyntaxFault } from './yaml-tree.ts';
import type { Reading } from './yaml-values.ts';

export interface Documents {
  /** Without empty and comment-only documents. */
  documents: Document[];
  /** Errors only: syntax, duplicate keys, limits. */
  problems: Problem[];
  warnings: Problem[];
  /** The text of each document that could not be parsed. */
  unparsed: string[];
}

export interface ReadOptions extends Pick<Reading, 'allowsRepeats'> {
  /** Holds the documents of the load before, which had the same options. */
  cache?: ParseCache | undefined;
  /** Documents whose text does not match are not parsed. */
  readonly only?: RegExp | undefined;
}

interface FileReader {
  text: string;
  reading: Reading;
  positionOf(offset: number): Position;
  hasRoom(severity: Problem['severity']): boolean;
  result: Documents;
  cache: ParseCache | undefined;
}

const SEPARATOR = /---(?<![^\r\n]---)([^\r\n]*)/g;

function note(
  reader: FileReader,
  offset: number,
  found: Pick<Problem, 'severity' | 'message' | 'hint'>,
  field = '',
): void {
  const { severity, message, hint } = found;
  if (!reader.hasRoom(severity)) return;
  const problem = { ...reader.positionOf(offset), field, severity, message, ...(hint && { hint }) };
  (severity === 'error' ? reader.result.problems : reader.result.warnings).push(problem);
}

/** Cuts by lines, as Kubernetes does before it looks at any YAML. */
function* splitDocuments(reader: FileReader): Generator<Span> {
  let start = 0;
  for (const { 0: line, 1: rest = '', index } of reader.text.matchAll(SEPARATOR)) {
    yield { start, end: index };
    start = index + line.length;
    if (/^\s*(?:#|$)/.test(rest)) continue;
    note(reader, index + 3, { severity: 'error', message: 'only a comment may follow "---" on its line' });
  }
  yield { start, end: reader.text.length };
}

function* parseDocument(text: string, reading: Reading): Steps<Parsed> {
  if (!text.trimStart().startsWith('{')) return yield* parseYaml(text, reading);
  try {
    return yield* parseJsonDocument(text, reading);
  } catch (jsonFault) {
    // kubectl also takes YAML in flow style.
    if (reading.strict || !(jsonFault instanceof SyntaxFault) || /^\s*\{\s*"/.test(text)) throw jsonFault;
    return yield* parseYaml(text, reading);
  }
}

function* parseAnew(text: string, { reading, cache }: FileReader): Steps<Parsed> {
  if (!cache) return yield* parseDocument(text, reading);
  // Strings of the value are slices of the text, which must not be a slice of its file.
  const copy = Buffer.from(text).toString();
  const { aliasAllowance } = reading;
  const parsed = yield* parseDocument(copy, reading);
  // What aliases repeat counts towards their file's limit each time.
  if (reading.aliasAllowance === aliasAllowance) cache.set(copy, reading.strict, parsed);
  return parsed;
}

function* readDocument(reader: FileReader, { start, end }: Span): Steps<void> {
  const { positionOf, result } = reader;
  const text = reader.text.slice(start, end);
  try {
    const { value, remarks, items } =
      reader.cache?.get(text, reader.reading.strict) ?? (yield* parseAnew(text, reader));
    for (const each of remarks) note(reader, start + each.offset, each, formatPath(each.path));
    if (value === null) return;
    const find = offsetFinder(text, items);
    result.documents.push(createDocument(value, (path, within) => positionOf(start + find(path, within))));
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error;
    note(reader, start + error.offset, { severity: 'error', message: error.message, hint: error.hint });
    result.unparsed.push(text);
  }
}

/** kubectl takes JSON objects one after another, as in JSON Lines. Reads all but the last, and gives its start. */
function* readJsonStream(reader: FileReader, { start, end }: Span): Steps<number> {
  const text = reader.text.slice(start, end);
  const opening = /\s*\{\s*"/y;
  const opensAt = (offset: number): boolean => ((opening.lastIndex = offset), opening.test(text));
  let offset = 0;
  try {
    while (opensAt(offset)) {
      const next = (yield* outlineJson(text, offset)).end;
      if (!opensAt(next)) break;
      yield* readDocument(reader, { start: start + offset, end: start + next });
      offset = next;
    }
  } catch (error) {
    // Reading the rest reports it.
    if (!(error instanceof SyntaxFault)) throw error;
  }
  return start + offset;
}

function* readPiece(reader: FileReader, piece: Span): Steps<void> {
  const text = reader.text.slice(piece.start, piece.end);
  const first = text.search(/\S/);
  if (first < 0) return;
  if (skipBlank(text, first) === text.length) {
    if (reader.reading.allowsRepeats) return;
    const message = 'this document holds only comments: Usher accepts it, but kube-apiserver would not';
    const hint = 'move the comments into a document that holds an object, with no "---" between';
    return note(reader, piece.start + first, { severity: 'warning', message, hint });
  }
  const start = reader.reading.strict ? piece.start : yield* readJsonStream(reader, piece);
  yield* readDocument(reader, { start, end: piece.end });
}

function refuse(problem: Problem): Documents {
  return { documents: [], problems: [problem], warnings: [], unparsed: [] };
}

/** `strict` is how kube-apiserver reads its own files; otherwise it is how kubectl reads a user's. */
export function* readDocumentsInSteps(
  content: string | Uint8Array,
  file: string,
  strict: boolean,
  { allowsRepeats, only, cache }: ReadOptions = {},
): Steps<Documents> {
  if (content.length > MAX_DOCUMENT_FILE_BYTES) {
    return refuse(fileProblem(file, `the file is larger than ${formatMebibytes(MAX_DOCUMENT_FILE_BYTES)}`));
  }
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(
      typeof content === 'string' ? Buffer.from(content) : content,
    );
  } catch {
    return refuse(fileProblem(file, 'the file is not UTF-8 text', 'save it as UTF-8'));
  }
  const reader: FileReader = {
    text,
    reading: { strict, allowsRepeats, aliasAllowance: aliasAllowance(text.length) },
    positionOf: positionFinder(file, text),
    hasRoom: problemQuota(),
    cache,
    result: { documents: [], problems: [], warnings: [], unparsed: [] },
  };
  let count = 0;
  for (const piece of splitDocuments(reader)) {
    if (strict && ++count > MAX_MANIFESTS_PER_FILE) {
      return refuse(fileProblem(file, `the file has more than ${MAX_MANIFESTS_PER_FILE} documents`, 'split it'));
    }
    if (only && !only.test(text.slice(piece.start, piece.end))) continue;
    yield* readPiece(reader, piece);
    yield;
  }
  return reader.result;
}

/** Parses YAML or JSON as Kubernetes does. `file` only names it in positions. */
export function readDocuments(content: string | Uint8Array, file: string, options?: ReadOptions): Documents {
  return runAtOnce(readDocumentsInSteps(content, file, false, options));
}
