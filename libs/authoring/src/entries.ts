// Reads what users give `check` and `diff`: files of documents whole, and recordings line by line.
import { InvalidReviewError, readReview } from '@usher/admission';
import { isJsonObject, parseJson, type Json } from '@usher/json';
import type { AdmissionRequest } from '@usher/api';
import { expandLists, readDocuments, type Document, type Position, type Problem } from '@usher/manifests';
import { chunksOf, displayName, isLineFile, readWhole } from './files.ts';

/** A review holds at most 7 MB. */
const MAX_LINE_BYTES = 16 * 1024 * 1024;
const NEWLINE = 0x0a;

export type Entry =
  | { value: Json; locate: Document['locate'] }
  /** `cut` marks the start of a line that a crash or a full disk has left unfinished. */
  | { problem: Problem; cut?: boolean };

export function problemAt(position: Position, message: string, field = ''): Problem {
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

export async function* readEntries(path: string): AsyncIterable<Entry> {
  const file = displayName(path);
  const rest = chunksOf(path)[Symbol.asyncIterator]();
  const first = await rest.next();
  if (first.done) return;
  const chunks = (async function* () {
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => rest };
  })();

  if (isLineFile(path) || startsAsRecording(first.value.toString())) {
    let line = 0;
    for await (const text of splitLines(chunks)) {
      const entry = readLine(text, { file, line: ++line, column: 1 });
      if (entry) yield entry;
    }
    return;
  }
  const { documents, problems } = readDocuments(await readWhole(path, chunks), file);
  for (const problem of problems) yield { problem };
  for (const document of expandLists(documents)) yield { value: document.value, locate: (at) => document.locate(at) };
}

export function isReview(value: Json): boolean {
  return (
    isJsonObject(value) &&
    (value.kind === 'AdmissionReview' || String(value.apiVersion).startsWith('admission.k8s.io/'))
  );
}

/** The request of an AdmissionReview, or why the value is none. */
export function requestOf(value: Json): AdmissionRequest | string {
  try {
    return readReview(value).request;
  } catch (error) {
    if (error instanceof InvalidReviewError) return error.message;
    throw error;
  }
}
