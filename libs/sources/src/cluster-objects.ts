import { readFile } from 'node:fs/promises';
import type { KubeObject } from '@usher/api';
import {
  expandLists,
  Field,
  quote,
  readDocuments,
  toProblem,
  validateKnownObject,
  type Document,
  type Problem,
} from '@usher/manifests';

function validateObject(document: Document, seen: Set<string>, root: Field): void {
  validateKnownObject(document, root);
  if (root.hasErrors()) return;
  const { apiVersion, kind, metadata } = document.value as KubeObject;
  const identity = [apiVersion, kind, metadata.namespace ?? '', metadata.name].join('\0');
  if (seen.has(identity)) root.at('metadata', 'name').error(`another ${kind} is named ${quote(metadata.name)}`);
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
