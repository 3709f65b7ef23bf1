import { isJsonObject, type Json } from '@usher/json';
import type { AdmissionRequest } from '@usher/api';
import type { Document, Problem } from '@usher/manifests';
import { isReview, problemAt, readEntries, requestOf } from '../entries.ts';
import { displayName, listFiles } from '../files.ts';
import { manifestOf, type Manifest } from './judge.ts';

export type Input = ({ object: Manifest } | { request: AdmissionRequest }) & { locate: Document['locate'] };

export interface Inputs {
  inputs: Input[];
  problems: Problem[];
  /** Files of a directory that hold something else than objects. */
  passedOver: string[];
}

/** A chart's values, a Kustomization and the like lie among objects, and are never sent to a cluster. */
function isOtherFile(value: Json): boolean {
  if (!isJsonObject(value)) return true;
  return (
    (!value.kind && !value.metadata) ||
    /^kustomize\.config\.k8s\.io\//.test(String(value.apiVersion)) ||
    value.kind === 'TestSuite'
  );
}

/** Rejects if a path cannot be read. A path that holds nothing to judge is a problem. */
export async function readInputs(paths: readonly string[]): Promise<Inputs> {
  const inputs: Input[] = [];
  const problems: Problem[] = [];
  const passedOver = new Set<string>();
  for (const path of paths) {
    const before = inputs.length + problems.length;
    for (const file of await listFiles(path)) {
      for await (const entry of readEntries(file)) {
        if ('problem' in entry) problems.push(entry.problem);
        else if (file !== path && isOtherFile(entry.value)) passedOver.add(file);
        else {
          const { value, locate } = entry;
          const read = isReview(value) ? requestOf(value) : manifestOf(value);
          if (typeof read === 'string') problems.push(problemAt(locate(), read));
          else
            inputs.push(
              isReview(value) ? { request: read as AdmissionRequest, locate } : { object: read as Manifest, locate },
            );
        }
      }
    }
    if (inputs.length + problems.length === before) {
      problems.push(problemAt({ file: displayName(path), line: 1, column: 1 }, 'there is no object to check'));
    }
  }
  return { inputs, problems, passedOver: [...passedOver] };
}
