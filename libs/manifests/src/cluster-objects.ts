import { readFile } from 'node:fs/promises';
import { isJsonObject } from '@usher/json';
import type { KubeObject } from '@usher/api';
import { expandLists, type Document } from './documents/document.ts';
import { readDocuments } from './documents/read.ts';
import type { Problem } from './problem.ts';
import { stringMap, string } from './validation/decoders.ts';
import { Field, quote, toProblem } from './validation/field.ts';

const REQUIRED = [['apiVersion'], ['kind'], ['metadata', 'name']];

/** Checks only what looking an object up relies on. */
function validateObject(document: Document, seen: Set<string>, root: Field): void {
  if (!isJsonObject(document.value)) return root.error('an object must be a mapping with apiVersion and kind');
  const read = (path: string[]): string => string(document.child(path).value, root.at(...path)) as string;
  const [apiVersion = '', kind, name = ''] = REQUIRED.map((path) => read(path) || (root.at(...path).required(), ''));
  for (const key of ['labels', 'annotations'])
    stringMap(document.child(['metadata', key]).value, root.at('metadata', key));

  const identity = [apiVersion, kind, read(['metadata', 'namespace']), name].join('\0');
  if (name && seen.has(identity)) root.at('metadata', 'name').error(`another ${kind} is named ${quote(name)}`);
  seen.add(identity);
}

/** Reads `--cluster-objects`: Lists or plain documents. Rejects only when the file cannot be read. */
export async function readClusterObjects(file: string): Promise<{ objects: KubeObject[]; problems: Problem[] }> {
  const { documents, problems } = readDocuments(await readFile(file), file);
  const objects: KubeObject[] = [];
  const seen = new Set<string>();
  for (const document of expandLists(documents)) {
    const root = new Field();
    validateObject(document, seen, root);
    for (const finding of root.findings) problems.push(toProblem(document, finding));
    if (!root.hasErrors()) objects.push(document.value as KubeObject);
  }
  return { objects, problems };
}
