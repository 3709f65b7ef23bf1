// A repository as it is: policies of any format among documents that are none of Usher's business.
import type { KubeObject } from '@usher/api';
import { isJsonObject, type JsonObject } from '@usher/json';
import { addManifest, addProblems, report, type Collection } from './collection.ts';
import { decodeOnce } from './decode.ts';
import { expandLists, type Amend, type Document } from './documents/document.ts';
import { readDocumentsInSteps } from './documents/read.ts';
import type { FileGroup, PassedOver, SourceFile } from './files.ts';
import { groupOf, kindOf, type Format, type FormatEntry, type Kind } from './format.ts';
import { isDefinition, isNamespace, validateKnownObject } from './known-objects.ts';
import { isOutline, outlineOf, readAgain } from './outlines.ts';
import { fileProblem, isError, type Problem } from './problem.ts';
import { runInSlices, type Steps } from './steps.ts';
import { Field, quote } from './validation/field.ts';
import { didYouMean } from './validation/suggest.ts';

const IGNORE_HINT = 'if it holds no policy, name it in .usherignore';

/** Each problem in an outline parses its file again, which must not add up. */
const MAX_OUTLINED_DOCUMENTS = 50;

interface Repository {
  readonly collection: Collection;
  /** Every API group of every format. Those that are met are loaded. */
  readonly formats: Map<string, Format | undefined>;
  readonly passedOver: PassedOver[];
  hasPolicy: boolean;
}

const typeOf = ({ value }: Document): { apiVersion: string; kind: string } => {
  const { apiVersion, kind } = isJsonObject(value) ? value : ({} as JsonObject);
  return { apiVersion: typeof apiVersion === 'string' ? apiVersion : '', kind: typeof kind === 'string' ? kind : '' };
};

const withIgnoreHint = (problem: Problem): Problem => ({
  ...problem,
  hint: problem.hint ? `${problem.hint}; ${IGNORE_HINT}` : IGNORE_HINT,
});

/** Of files without a policy or an error. A file that a source has not had to read again is not parsed again. */
const outlined = new WeakMap<SourceFile, Document[]>();

const isAlwaysKnown = ({ value }: Document): boolean =>
  isJsonObject(value) && (isNamespace(value as KubeObject) || isDefinition(value as KubeObject));

/** A file that does not parse may be a policy, so it is never passed over. */
function* parseFile(file: SourceFile, { collection, formats }: Repository): Steps<Document[]> {
  const { path, bytes } = file;
  const mayHoldPolicy = [...formats.keys()].some((group) => bytes.includes(`${group}/`));
  const read = yield* readDocumentsInSteps(bytes, path, false, mayHoldPolicy ? { cache: collection.cache } : {});
  const documents = expandLists(read.documents);
  addProblems(collection, read.problems.map(withIgnoreHint));
  for (const [word] of read.unparsed.join('\n').matchAll(/[\w.-]+/g)) collection.unreadNames.add(word);
  if (documents.some((document) => formats.has(groupOf(typeOf(document).apiVersion)))) {
    // Warnings without a field are about what only kube-apiserver's own loader minds.
    const warnings = read.warnings.filter(({ field }) => field !== '');
    addProblems(collection, warnings);
    return documents;
  }
  if (read.problems.length > 0 || documents.length > MAX_OUTLINED_DOCUMENTS) return documents;
  const kept = documents.map((each, index) => (isAlwaysKnown(each) ? each : outlineOf(each, file, index)));
  outlined.set(file, kept);
  return kept;
}

function* parse({ files }: FileGroup, repository: Repository): Steps<Document[]> {
  const all: Document[] = [];
  for (const file of files) {
    for (const document of outlined.get(file) ?? (yield* parseFile(file, repository))) all.push(document);
  }
  return all;
}

function passOver(document: Document, { passedOver }: Repository): void {
  const { file, line } = document.locate();
  const { kind } = typeOf(document);
  passedOver.push({ file, line, reason: kind ? `a ${kind} is no policy` : 'it is no Kubernetes object' });
}

/** As the API server does, drops the namespace of a cluster-wide object, which charts often set. */
function inKeptForm(written: JsonObject, kind: Kind): JsonObject {
  const object: JsonObject = { ...(kind.upgrade?.(written) ?? written), apiVersion: kind.apiVersion };
  if (kind.namespaced || !isJsonObject(object.metadata)) return object;
  const { namespace: _, ...metadata } = object.metadata;
  return { ...object, metadata };
}

function addPolicy(document: Document, format: Format, root: Field, repository: Repository): void {
  const { apiVersion, kind: name } = typeOf(document);
  const found = name ? kindOf(format, apiVersion, name) : undefined;
  // One name may be run in one of a format's groups, and refused in another.
  const isOther = found?.kind !== name && Object.hasOwn(format.otherKinds ?? {}, name);
  const advice = isOther ? format.otherKinds?.[name] : undefined;
  const kind = isOther ? undefined : found;
  if (advice === null) return passOver(document, repository);
  if (!kind) {
    const names = format.kinds.map((each) => each.kind);
    const elsewhere = format.kinds.find((each) => each.kind === name);
    const hint =
      advice ??
      (elsewhere && `use ${elsewhere.apiVersion}`) ??
      didYouMean(name, names) ??
      `it runs ${names.join(', ')}; ${IGNORE_HINT}`;
    return root
      .at('kind')
      .error(name ? `Usher cannot run ${apiVersion} ${name}` : "Object 'Kind' is missing", { hint });
  }
  if (apiVersion !== kind.apiVersion && !kind.otherVersions?.includes(apiVersion)) {
    const hint = `use ${kind.apiVersion}`;
    return root.at('apiVersion').error(`unsupported version ${quote(apiVersion)} of ${name}`, { hint });
  }
  const resource = decodeOnce(document, kind, root, 'repository', (written) => inKeptForm(written, kind));
  repository.hasPolicy = true;
  addManifest(repository.collection, { resource, format, document }, root);
}

/** `example` for `policies.example.io`. */
const projectOf = (group: string): string => group.split('.').at(-2) ?? group;

/** A slip in a policy's `apiVersion` must not make it pass for some other document. */
function slipFinder({ formats }: Repository): (document: Document) => string | undefined {
  const kinds = [...new Set(formats.values())].flatMap((format) => format?.kinds ?? []);
  const dotted = [...formats.keys()].filter((group) => group.includes('.'));
  const suggestions = new Map<string, string | undefined>();
  return (document) => {
    const { apiVersion, kind } = typeOf(document);
    const group = groupOf(apiVersion) || apiVersion;
    const meant = kinds.find((each) => each.kind === kind);
    const isObject = isJsonObject(document.child(['metadata']).value);
    const isOfProject = meant && projectOf(group) === projectOf(groupOf(meant.apiVersion));
    if (meant && isObject && (meant.plugin || !group.includes('.'))) return `use ${meant.apiVersion}`;
    if (isOfProject && isObject) return `use ${meant.apiVersion}, or name it in .usherignore`;
    if (!suggestions.has(group))
      suggestions.set(
        group,
        dotted.find((each) => isOneSlipFrom(group, each)),
      );
    return suggestions.get(group) && `did you mean the group ${suggestions.get(group)}?`;
  };
}

/** Equal but for at most two neighbouring characters. Real groups of one project differ in a whole word. */
function isOneSlipFrom(written: string, meant: string): boolean {
  let [start, end] = [0, 0];
  const shorter = Math.min(written.length, meant.length);
  while (start < shorter && written[start] === meant[start]) start++;
  while (end < shorter - start && written.at(-1 - end) === meant.at(-1 - end)) end++;
  return Math.max(written.length, meant.length) - start - end <= 2;
}

function noteRefusal({ refused }: Collection, document: Document, root: Field): void {
  const reason = root.findings.find(({ severity }) => severity === 'error')?.message;
  if (reason === undefined) return;
  const name = document.child(['metadata', 'name']).value;
  const { file, line } = document.locate();
  refused.push({ kind: typeOf(document).kind, name: typeof name === 'string' ? name : '', file, line, reason });
}

/** Gives the documents that belong to no format. */
function* addPolicies(documents: readonly Document[], repository: Repository): Steps<Document[]> {
  const { collection, formats } = repository;
  const slipIn = slipFinder(repository);
  const others: Document[] = [];
  for (const document of documents) {
    const { apiVersion, kind } = typeOf(document);
    const format = formats.get(groupOf(apiVersion));
    const hint = format ? undefined : slipIn(document);
    if (!format && !hint) {
      others.push(document);
      continue;
    }
    const root = new Field();
    const before = collection.own.length;
    if (format) addPolicy(document, format, root, repository);
    else root.at('apiVersion').error(`Usher cannot run ${apiVersion || '(no apiVersion)'} ${kind}`, { hint });
    const name = root.hasErrors() && collection.own.length === before && document.child(['metadata', 'name']).value;
    if (typeof name === 'string') collection.unreadNames.add(name);
    noteRefusal(collection, document, root);
    report(collection, document, root);
    yield;
  }
  return others;
}

function* addKnownObjects(documents: readonly Document[], repository: Repository): Steps<void> {
  const { collection, formats } = repository;
  const wanted = [isNamespace, isDefinition];
  for (const format of new Set(formats.values())) {
    const resources = collection.own.flatMap((each) => (each.valid && each.format === format ? [each.resource] : []));
    if (format?.takes) wanted.push(format.takes(resources));
  }
  const wholes = new Map<SourceFile, Document[]>();
  for (const found of documents) {
    const head = found.value as KubeObject;
    if (!typeOf(found).kind || !isJsonObject(head.metadata) || !wanted.some((isWanted) => isWanted(head))) {
      passOver(found, repository);
      continue;
    }
    if (isOutline(found) && !wholes.has(found.source)) wholes.set(found.source, yield* readAgain(found.source));
    const document = (isOutline(found) && wholes.get(found.source)?.[found.index]) || found;
    const object = document.value as KubeObject;
    const root = new Field();
    validateKnownObject(document, root);
    addManifest(collection, { resource: object, document }, root);
    report(collection, document, root);
    yield;
  }
}

/** Gives what was passed over. */
export async function loadRepository(
  group: FileGroup,
  entries: readonly FormatEntry[],
  collection: Collection,
  amend?: Amend,
): Promise<PassedOver[]> {
  const formats: Repository['formats'] = new Map(
    entries.flatMap(({ groups }) => groups.map((name) => [name, undefined])),
  );
  const repository: Repository = { collection, formats, passedOver: [...(group.passedOver ?? [])], hasPolicy: false };
  const documents = await runInSlices(parse(group, repository));
  const met = new Set(documents.map((document) => projectOf(groupOf(typeOf(document).apiVersion))));
  for (const { groups, inManifests, load } of entries) {
    const format = inManifests || groups.some((name) => met.has(projectOf(name))) ? await load() : undefined;
    for (const name of groups) formats.set(name, format);
  }
  const others = await runInSlices(addPolicies(amend ? documents.map(amend) : documents, repository));
  await runInSlices(addKnownObjects(others, repository));

  // A failed sync or a wrong path would otherwise allow everything.
  if (!repository.hasPolicy && ![...collection.problems, ...group.problems].some(isError)) {
    const hint =
      'policies are read from .yaml, .yml and .json files, but not in dot-directories or what .usherignore names';
    collection.problems.push(fileProblem(group.roots?.[0] ?? '.', 'there is no policy here', hint));
  }
  return repository.passedOver;
}
