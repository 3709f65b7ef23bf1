// Reads what users give `check` and `diff`: documents a few at a time, and recordings line by line.
import { InvalidReviewError, readReview } from '@usher/admission';
import { isJsonObject, parseJson, type Json, type JsonObject } from '@usher/json';
import type { AdmissionRequest } from '@usher/api';
import { UID } from '@usher/objects';
import { expandLists, readDocuments, type Document, type Position, type Problem } from '@usher/manifests';
import { CHUNK_BYTES, chunksOf, displayName, isLineFile, MAX_INPUT_BYTES } from './files.ts';

/** A review holds at most 7 MB. */
const MAX_LINE_BYTES = 16 * 1024 * 1024;
const NEWLINE = 0x0a;

export interface Place extends Position {
  /** In Helm's output, the template that the text came from. */
  template?: string | undefined;
}

export type Locate = (...where: Parameters<Document['locate']>) => Place;

export type Entry =
  | { value: Json; locate: Locate }
  | {
      problem: Problem;
      /** It is the start of a line that a crash or a full disk has left unfinished. */
      cut?: boolean;
      /** The text around it does not look like objects at all. */
      isForeign?: boolean;
    };

export interface EntryOptions {
  /** The content of a pipe, in the place of the file's. */
  piped?: AsyncIterable<Buffer> | undefined;
  /** Documents and lines that do not match are not parsed. */
  only?: RegExp | undefined;
}

export function problemAt(position: Place, message: string, field = ''): Problem {
  return { ...position, field, severity: 'error', message };
}

/** Undefined stands for a line past the limit, which is not kept. */
async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncIterable<string | undefined> {
  let parts: Buffer[] = [];
  let size = 0;
  const add = (part: Buffer): void => void ((size += part.length) <= MAX_LINE_BYTES && parts.push(part));
  const take = (): string | undefined => {
    const line = size > MAX_LINE_BYTES ? undefined : (parts.length === 1 ? parts[0]! : Buffer.concat(parts)).toString();
    [parts, size] = [[], 0];
    return line;
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      add(chunk.subarray(start, end));
      yield take();
    }
    if (start < chunk.length) add(chunk.subarray(start));
  }
  if (size) yield take();
}

function readLine(text: string | undefined, position: Position): Entry | undefined {
  if (text === undefined) return { problem: problemAt(position, 'the line is longer than 16 MiB') };
  // A byte order mark counts as white space here.
  const line = text.trim();
  if (isBlank(line)) return undefined;
  try {
    return { value: parseJson(line), locate: () => position };
  } catch {
    // The parser's message would quote the line, which may hold a Secret.
    const cut = line.startsWith('{');
    return { problem: problemAt(position, `line ${position.line} is ${cut ? 'cut short, or ' : ''}not JSON`), cut };
  }
}

const isBlank = (line: string): boolean => !line || line.startsWith('#') || line === '---';

/** Whatever its name, a file is a recording if its first line is one whole review, as far as `head` shows it. */
function startsAsRecording(head: string): boolean {
  const lines = head.split('\n').map((line) => line.trim());
  const index = lines.findIndex((line) => !isBlank(line));
  const line = lines[index] ?? '';
  const [, key] = /"(request|items|metadata)":/.exec(line) ?? [];
  return line.startsWith('{"') && key === 'request' && (line.endsWith('}') || index === lines.length - 1);
}

/** Runs of whole documents. */
async function* splitBatches(file: string, chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    const cut = (size += chunk.length) >= CHUNK_BYTES ? chunk.lastIndexOf('\n---') + 1 : 0;
    if (cut) {
      yield Buffer.concat([...parts, chunk.subarray(0, cut)]);
      [parts, size] = [[], chunk.length - cut];
    }
    if (size > MAX_INPUT_BYTES) throw new Error(`${file} has a document that is larger than 64 MiB: split it`);
    parts.push(chunk.subarray(cut));
  }
  yield Buffer.concat(parts);
}

const LINE_BREAK = /\r\n?|\n/g;

function countLineBreaks(text: string): number {
  let count = text.match(/\r(?!\n)/g)?.length ?? 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** For each line, what the `# Source:` comment of its document names. */
function templatesOf(text: string): (string | undefined)[] {
  let template: string | undefined;
  return text.split(LINE_BREAK).map((line) => {
    if (line.startsWith('---')) template = undefined;
    return (template ??= /^# Source: (.+)/.exec(line)?.[1]);
  });
}

async function* readBatches(file: string, chunks: AsyncIterable<Buffer>, options: EntryOptions): AsyncIterable<Entry> {
  const { only, piped } = options;
  let lines = 0;
  for await (const batch of splitBatches(file, chunks)) {
    const [text, linesBefore] = [batch.toString(), lines];
    if (only && !only.test(text)) continue;
    lines += countLineBreaks(text);
    const templates = piped && text.includes('# Source: ') ? templatesOf(text) : [];
    const placed = <At extends Position>(at: At): At & Place => {
      const template = templates[at.line - 1];
      return { ...at, line: linesBefore + at.line, ...(template && { template }) };
    };
    const { documents, problems, warnings } = readDocuments(batch, file, { allowsRepeats: true, only });
    // Zeros are a sign of UTF-16, in which the word cannot be found.
    const isForeign = !text.includes('apiVersion') && !text.includes('\0');
    for (const problem of [...problems, ...warnings]) yield { problem: placed(problem), isForeign };
    for (const { value, locate } of expandLists(documents)) {
      yield { value, locate: (path, within) => placed(locate(path, within)) };
    }
  }
}

/** With `only`, the positions are not to be relied on. */
export async function* readEntries(path: string, options: EntryOptions = {}): AsyncIterable<Entry> {
  const file = displayName(path);
  const rest = (options.piped ?? chunksOf(path))[Symbol.asyncIterator]();
  const first = await rest.next();
  if (first.done) return;
  const chunks = (async function* () {
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => rest };
  })();

  if (!isLineFile(path) && !startsAsRecording(first.value.toString())) return yield* readBatches(file, chunks, options);
  let line = 0;
  for await (const text of splitLines(chunks)) {
    const position = { file, line: ++line, column: 1 };
    const entry = options.only?.test(text ?? '') !== false && readLine(text, position);
    if (entry) yield entry;
  }
}

/** A request without its AdmissionReview, as Kubewarden's tools keep them. */
const isBareRequest = (value: JsonObject): boolean => isJsonObject(value.kind) && 'operation' in value;

export function isReview(value: Json): boolean {
  return (
    isJsonObject(value) &&
    (value.kind === 'AdmissionReview' ||
      String(value.apiVersion).startsWith('admission.k8s.io/') ||
      isBareRequest(value))
  );
}

/** The request of an AdmissionReview or a bare one, or why the value is neither. */
export function requestOf(value: Json): AdmissionRequest | string {
  const review =
    isJsonObject(value) && isBareRequest(value)
      ? { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: { ...value, uid: value.uid || UID } }
      : value;
  try {
    return readReview(review).request;
  } catch (error) {
    if (error instanceof InvalidReviewError) return error.message;
    throw error;
  }
}
