import { isJsonObject } from '@usher/json';
import { STATIC_SUFFIX } from './configuration.ts';
import { createDocument, type Document } from './documents/document.ts';
import { readDocumentsInSteps } from './documents/read.ts';
import { decodeResource, findKind, KINDS } from './kinds/decode.ts';
import type { Kind } from './kinds/kind.ts';
import { MAX_MANIFESTS_PER_FILE } from './limits.ts';
import { problemQuota, type Problem } from './problem.ts';
import type { Resource } from './resources.ts';
import type { FileGroup } from './sources/read-sources.ts';
import type { Steps } from './steps.ts';
import { anything, integer, list, string, struct, text } from './validation/decoders.ts';
import { Field, quote, toProblem } from './validation/field.ts';
import { didYouMean } from './validation/suggest.ts';

export interface Manifest {
  resource: Resource;
  kind: Kind;
  document: Document;
  valid: boolean;
}

export type Identity = Pick<Resource, 'kind' | 'metadata'>;

/** One directory on its way to being loaded. */
interface ManifestSet {
  plugin: FileGroup['plugin'];
  /** Those of every directory so far, by identity. */
  all: Map<string, Manifest>;
  own: Manifest[];
  /** Names in documents that could not be read, so that their bindings are not blamed too. */
  unreadNames: Set<string>;
  problems: Problem[];
  hasRoom(severity: Problem['severity']): boolean;
}

/** Searching for a near name takes time in proportion to the number of policies. */
const MAX_SUGGESTIONS = 10;

const decodeList = struct({
  apiVersion: string,
  kind: string,
  metadata: struct({ selfLink: text, resourceVersion: text, continue: text, remainingItemCount: integer(64) }),
  items: list(anything),
});

export function identityOf({ kind, metadata }: Identity): string {
  return `${kind}/${metadata.namespace ?? ''}/${metadata.name}`;
}

function report(set: ManifestSet, document: Document, root: Field): void {
  for (const finding of root.findings)
    if (set.hasRoom(finding.severity)) set.problems.push(toProblem(document, finding));
}

/** The items of a v1 List or of a supported kind's own list, or undefined for any other document. */
function itemsOf(document: Document, set: ManifestSet): Document[] | undefined {
  const { value } = document;
  if (!isJsonObject(value)) return undefined;
  const typed = KINDS.find(({ apiVersion, kind }) => value.apiVersion === apiVersion && value.kind === `${kind}List`);
  if (!typed && !(value.apiVersion === 'v1' && value.kind === 'List')) return undefined;

  const root = new Field();
  const items = Array.isArray(value.items) ? value.items : [];
  root.at('items').atMost(MAX_MANIFESTS_PER_FILE, items);
  const isTooLong = root.hasErrors();
  if (!isTooLong) decodeList(value, root);
  report(set, document, root);
  return (isTooLong ? [] : items).map((item, index) => {
    const child = document.child(['items', index]);
    if (!typed || !isJsonObject(item)) return child;
    return createDocument({ apiVersion: typed.apiVersion, kind: typed.kind, ...item }, child.locate);
  });
}

function addManifest(document: Document, kind: Kind, root: Field, set: ManifestSet): void {
  if (set.plugin && kind.plugin !== set.plugin) {
    const hint = kind.plugin ? `move it to the directory of ${kind.plugin}` : 'load it with --manifests';
    return root.at('kind').error(`unsupported resource type ${kind.kind} in the directory of ${set.plugin}`, { hint });
  }
  const resource = decodeResource(document.value, kind, root, 'static');
  const { name } = resource.metadata;
  const earlier = set.all.get(identityOf(resource));
  if (earlier && name) {
    const { file, line } = earlier.document.locate();
    root.at('metadata', 'name').error(`duplicate name ${quote(name)} (previously seen in ${file}:${line})`);
  }
  const manifest = { resource, kind, document, valid: !root.hasErrors() };
  if (!earlier) set.all.set(identityOf(resource), manifest);
  set.own.push(manifest);
}

function* addDocument(document: Document, set: ManifestSet): Steps<void> {
  yield;
  const items = itemsOf(document, set);
  for (const item of items ?? []) yield* addDocument(item, set);
  if (items) return;

  const root = new Field();
  const kind = findKind(document.value, root);
  if (kind) addManifest(document, kind, root, set);
  const name = kind ? undefined : document.child(['metadata', 'name']).value;
  if (typeof name === 'string') set.unreadNames.add(name);
  report(set, document, root);
}

function* checkBindings(set: ManifestSet, policyKind: string): Steps<void> {
  const policies = set.own.filter(({ resource }) => resource.kind === policyKind);
  const names = new Set(policies.map(({ resource }) => resource.metadata.name));
  const bound = new Set<string>();
  let suggestions = 0;

  for (const { resource, document } of set.own) {
    if (resource.kind !== `${policyKind}Binding` || !('spec' in resource && 'policyName' in resource.spec)) continue;
    const { policyName } = resource.spec;
    bound.add(policyName);
    if (names.has(policyName) || set.unreadNames.has(policyName) || !policyName.endsWith(STATIC_SUFFIX)) continue;
    const message = `binding ${quote(resource.metadata.name)} references policy ${quote(policyName)} which does not exist in the manifest directory`;
    const hint = suggestions++ < MAX_SUGGESTIONS && policyName.length < 256 ? didYouMean(policyName, names) : undefined;
    set.problems.push(document.problemAt(['spec', 'policyName'], message, hint));
    yield;
  }
  for (const { resource, document, valid } of policies) {
    if (!valid || bound.has(resource.metadata.name) || set.unreadNames.has(resource.metadata.name)) continue;
    const hint = `add a ${policyKind}Binding whose spec.policyName is this name`;
    const problem = document.problemAt(['metadata', 'name'], 'no binding names this policy, so it does nothing', hint);
    set.problems.push({ ...problem, severity: 'warning' });
    yield;
  }
}

/** Adds one directory's manifests to `all`, and gives their problems. */
export function* loadManifests({ files, plugin }: FileGroup, all: Map<string, Manifest>): Steps<Problem[]> {
  const set: ManifestSet = { plugin, all, own: [], unreadNames: new Set(), problems: [], hasRoom: problemQuota() };
  for (const { path, bytes } of files) {
    const { documents, problems, warnings, unparsed } = yield* readDocumentsInSteps(bytes, path, true);
    for (const problem of [...problems, ...warnings]) if (set.hasRoom(problem.severity)) set.problems.push(problem);
    for (const [word] of unparsed.join('\n').matchAll(/[\w.-]+/g))
      if (word.endsWith(STATIC_SUFFIX)) set.unreadNames.add(word);
    for (const document of documents) yield* addDocument(document, set);
  }
  yield* checkBindings(set, 'ValidatingAdmissionPolicy');
  yield* checkBindings(set, 'MutatingAdmissionPolicy');
  return set.problems;
}
