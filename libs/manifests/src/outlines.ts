// Most of a repository is passed over. Holding all of it would cost more in garbage collection than parsing it does.
import { isJsonObject, type Json } from '@usher/json';
import { createDocument, expandLists, type Document } from './documents/document.ts';
import { readDocumentsInSteps } from './documents/read.ts';
import type { SourceFile } from './files.ts';
import { runAtOnce, type Steps } from './steps.ts';

/** A document with only what says whether anything wants it: its type, name, namespace and labels. */
export interface Outline extends Document {
  readonly source: SourceFile;
  readonly index: number;
}

export function* readAgain({ bytes, path }: SourceFile): Steps<Document[]> {
  return expandLists((yield* readDocumentsInSteps(bytes, path, false)).documents);
}

function headOf(value: Json): Json {
  if (!isJsonObject(value)) return null;
  const { apiVersion = null, kind = null, metadata } = value;
  if (!isJsonObject(metadata)) return { apiVersion, kind };
  const { name = null, namespace = null, labels } = metadata;
  return { apiVersion, kind, metadata: { name, namespace, ...(isJsonObject(labels) && { labels }) } };
}

/** `index` is the document's place among those of its file, with Lists expanded. */
export function outlineOf(document: Document, source: SourceFile, index: number): Outline {
  const start = document.locate();
  const outline = createDocument(headOf(document.value), (path, within) =>
    path.length === 0 ? start : (runAtOnce(readAgain(source))[index]?.locate(path, within) ?? start),
  );
  return Object.assign(outline, { source, index });
}

export const isOutline = (document: Document): document is Outline => 'source' in document;
