// The documents of every source, by identity, on their way to a configuration.
import { perObject } from '@usher/basics';
import { jsonEqual, type Json } from '@usher/json';
import type { Document } from './documents/document.ts';
import type { ParseCache } from './documents/parse-cache.ts';
import type { Format } from './format.ts';
import { problemQuota, type Problem } from './problem.ts';
import type { Resource, Tier } from './resources.ts';
import { quote, toProblem, type Field } from './validation/field.ts';

export type Identity = Pick<Resource, 'kind' | 'metadata'>;

export interface Manifest {
  resource: Resource;
  /** Absent for an object that is only known, such as a parameter. */
  format?: Format | undefined;
  document: Document;
  valid: boolean;
}

/** A document of some format that cannot be used, with its first error. Unlike problems, these are never cut short. */
export interface Refused {
  kind: string;
  name: string;
  file: string;
  line: number;
  reason: string;
}

/** One source. Its rules across objects see only its own manifests. */
export interface Collection {
  readonly tier: Tier;
  /** Those of every source so far. */
  readonly all: Map<string, Manifest>;
  readonly own: Manifest[];
  readonly unreadNames: Set<string>;
  readonly problems: Problem[];
  readonly cache: ParseCache | undefined;
  readonly refused: Refused[];
  hasRoom(severity: Problem['severity']): boolean;
}

export function identityOf({ kind, metadata }: Identity): string {
  return `${kind}/${metadata.namespace ?? ''}/${metadata.name}`;
}

const identityOnce = perObject(identityOf);

export function openCollection(tier: Tier, all: Collection['all'], cache?: ParseCache): Collection {
  return { cache, tier, all, own: [], unreadNames: new Set(), problems: [], refused: [], hasRoom: problemQuota() };
}

export function addProblems(collection: Collection, problems: Iterable<Problem>): void {
  for (const problem of problems) if (collection.hasRoom(problem.severity)) collection.problems.push(problem);
}

export function report(collection: Collection, document: Document, root: Field): void {
  for (const finding of root.findings) {
    if (collection.hasRoom(finding.severity)) collection.problems.push(toProblem(document, finding));
  }
}

const content = ({ tier: _, ...resource }: Resource): Json => resource as unknown as Json;

/** A repository may hold an object twice, as a folder of parts and a bundle of them do. */
export function addManifest(collection: Collection, manifest: Omit<Manifest, 'valid'>, root: Field): void {
  const { resource, format, document } = manifest;
  const { name } = resource.metadata;
  const identity = identityOnce(resource);
  const earlier = collection.all.get(identity);
  const mayRepeat = collection.tier === 'repository';
  if (earlier && mayRepeat && jsonEqual(content(earlier.resource), content(resource))) return;
  if (earlier && name) {
    const { file, line } = earlier.document.locate();
    const hint = mayRepeat ? 'the two differ: remove one, or name its file in .usherignore' : undefined;
    root.at('metadata', 'name').error(`duplicate name ${quote(name)} (previously seen in ${file}:${line})`, { hint });
  }
  const added = { resource, format, document, valid: !root.hasErrors() };
  if (!earlier) collection.all.set(identity, added);
  collection.own.push(added);
}
