// Finds suites, checks their form and reads the files that they name.
import { dirname, isAbsolute, join } from 'node:path';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { parseImageName, type AdmissionRequest, type KubeObject, type SubjectAccessReviewSpec } from '@usher/api';
import {
  expandLists,
  formatProblem,
  readDocuments,
  type Document,
  type Path,
  type Position,
  type Problem,
} from '@usher/manifests';
import { listRepository } from '@usher/sources';
import { manifestOf, userOf, type Attempt, type Manifest } from '../check/judge.ts';
import { problemAt, requestOf } from '../entries.ts';
import { displayName, isHidden, listFiles, readWhole, STANDARD_INPUT } from '../files.ts';
import { TEST_FORMATS, type ForeignSuite } from './foreign.ts';
import type { StatedImage } from './images.ts';
import { questionOf, type Authorize } from './question.ts';
import { faultsOf, SUITE_SCHEMA } from './schema.ts';

type Source = string | JsonObject;

export interface Expectation<Fields = JsonObject> {
  verdict: 'allow' | 'deny' | 'no-opinion';
  message?: string;
  warnings?: string[];
  mutated?: boolean;
  object?: Fields | undefined;
  pod?: Fields | undefined;
}

interface WrittenCase {
  name: string;
  policy?: string;
  object?: Source;
  review?: Source;
  authorize?: Authorize;
  oldObject?: Source;
  operation?: Attempt['operation'];
  namespace?: string;
  user?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
  expect: Expectation<Source>;
}

interface WrittenSuite {
  policies?: string;
  manifests?: string;
  policy?: string;
  clusterObjects?: Source[];
  images?: StatedImage[];
  cases: WrittenCase[];
}

export type CaseInput =
  | { object: Manifest; attempt: Attempt }
  | { request: AdmissionRequest }
  | { question: SubjectAccessReviewSpec; oldObject: Manifest | undefined };

export interface Case {
  name: string;
  position: Position;
  policy: { name: string; position: Position } | undefined;
  input: CaseInput;
  expect: Expectation;
}

export interface Suite {
  position: Position;
  sources: { policies?: string; manifests?: string };
  clusterObjects: KubeObject[];
  images: StatedImage[] | undefined;
  cases: Case[];
}

export interface Suites {
  suites: Suite[];
  foreign: ForeignSuite[];
  problems: Problem[];
  warnings: Problem[];
  /** The files that suites name, read or not. */
  files: Set<string>;
}

/** A field that a case's kind of input would ignore is refused, so that no case checks less than it says. */
const NOT_WITH = {
  object: [],
  review: ['oldObject', 'operation', 'namespace', 'user', 'groups', 'extra', 'expect.pod'],
  authorize: ['operation', 'namespace', 'expect.warnings', 'expect.mutated', 'expect.object', 'expect.pod'],
} as const;

class Fault extends Error {
  readonly path: Path;

  constructor(path: Path, message: string) {
    super(message);
    this.path = path;
  }
}

type Read = (source: Source, path: Path) => Promise<Json[]>;

function accepted<T>(value: T | string, path: Path): T {
  if (typeof value === 'string') throw new Fault(path, value);
  return value;
}

function checkFields(written: WrittenCase, at: Path): void {
  const [kind, other] = (['object', 'review', 'authorize'] as const).filter((key) => key in written);
  if (!kind || other) throw new Fault(at, 'a case needs exactly one of object, review and authorize');
  for (const field of NOT_WITH[kind]) {
    const [key = '', inner] = field.split('.');
    if (inner ? inner in written.expect : key in written)
      throw new Fault([...at, ...field.split('.')], `does not go with ${kind}`);
  }
  if (kind !== 'authorize' && written.expect.verdict === 'no-opinion') {
    throw new Fault([...at, 'expect', 'verdict'], 'must be allow or deny: only an authorizer can have no opinion');
  }
  if (written.oldObject && (written.operation ?? 'UPDATE') !== 'UPDATE')
    throw new Fault([...at, 'oldObject'], 'goes with UPDATE');
}

async function readCase(written: WrittenCase, at: Path, read: Read): Promise<Pick<Case, 'input' | 'expect'>> {
  checkFields(written, at);
  async function one<T>(
    source: Source | undefined,
    field: string[],
    as: (value: Json) => T | string,
  ): Promise<T | undefined> {
    if (source === undefined) return undefined;
    const path = [...at, ...field];
    const values = await read(source, path);
    if (values.length !== 1) throw new Fault(path, `must hold one object, not ${values.length}`);
    return accepted(as(values[0] ?? null), path);
  }
  const asFields = (value: Json): JsonObject | string => (isJsonObject(value) ? value : 'must be a map');
  const expect = {
    ...written.expect,
    object: await one(written.expect.object, ['expect', 'object'], asFields),
    pod: await one(written.expect.pod, ['expect', 'pod'], asFields),
  };
  const request = await one(written.review, ['review'], requestOf);
  if (request) return { input: { request }, expect };

  const { user, groups, extra, namespace, authorize } = written;
  const userInfo = { ...userOf(user, groups), ...(extra && { extra }) };
  const oldObject = await one(written.oldObject, ['oldObject'], manifestOf);
  if (authorize)
    return { input: { question: accepted(questionOf(authorize, userInfo), [...at, 'authorize']), oldObject }, expect };

  const object = (await one(written.object, ['object'], manifestOf)) as Manifest;
  const operation = written.operation ?? (oldObject ? 'UPDATE' : 'CREATE');
  return { input: { object, attempt: { operation, userInfo, namespace, oldObject } }, expect };
}

async function readSuite(document: Document, found: Suites): Promise<void> {
  const faults = [...faultsOf(document.value, SUITE_SCHEMA)];
  for (const [path, message] of faults) found.problems.push(document.problemAt(path, message));
  if (faults.length) return;

  const written = document.value as unknown as WrittenSuite;
  const position = document.locate();
  const beside = (path: string): string => (isAbsolute(path) ? path : join(dirname(position.file), path));
  const read: Read = async (source, path) => {
    if (typeof source !== 'string') return [source];
    const file = beside(source);
    found.files.add(file);
    const content = await readWhole(file).catch((error: Error) => Promise.reject(new Fault(path, error.message)));
    const { documents, problems } = readDocuments(content, file, { allowsRepeats: true });
    if (problems[0]) throw new Fault(path, formatProblem(problems[0]));
    return expandLists(documents).map(({ value }) => value);
  };
  const report = (error: unknown): undefined => {
    if (!(error instanceof Fault)) throw error;
    found.problems.push(document.problemAt(error.path, error.message));
  };

  const { policies, manifests = policies ? undefined : '..' } = written;
  const sources = {
    ...(policies && { policies: beside(policies) }),
    ...(manifests && { manifests: beside(manifests) }),
  };
  const suite: Suite = { position, sources, clusterObjects: [], images: written.images, cases: [] };
  const misnamed = written.images?.findIndex(({ image }) => !parseImageName(image)) ?? -1;
  if (misnamed >= 0) return report(new Fault(['images', misnamed, 'image'], 'is not a valid name of an image'));
  for (const [index, source] of (written.clusterObjects ?? []).entries()) {
    const path = ['clusterObjects', index];
    const objects = read(source, path).then((values) => values.map((value) => accepted(manifestOf(value), path)));
    suite.clusterObjects.push(...((await objects.catch(report)) ?? []));
  }
  for (const [index, each] of written.cases.entries()) {
    const at = ['cases', index];
    const name = each.policy ?? written.policy;
    const policy = name ? { name, position: document.locate(each.policy ? [...at, 'policy'] : ['policy']) } : undefined;
    const parts = await readCase(each, at, read).catch(report);
    if (parts) suite.cases.push({ name: each.name, position: document.locate(at), policy, ...parts });
  }
  found.suites.push(suite);
}

/** One with a mistyped kind must be refused, not taken for a fixture. */
function looksLikeSuite({ value }: Document): boolean {
  return (
    isJsonObject(value) &&
    ('cases' in value ||
      (/^test/i.test(String(value.kind)) && value.apiVersion === 'usher/v1') ||
      value.kind === 'TestSuite')
  );
}

const HIDDEN_FOLDERS = TEST_FORMATS.flatMap(({ hiddenFolders = [] }) => hiddenFolders);

async function searchPath(path: string, found: Suites): Promise<void> {
  const foreignBefore = found.foreign.length;
  const inOtherFiles: Problem[] = [];
  for (const file of await listFiles(path, (name) => isHidden(name) && !HIDDEN_FOLDERS.includes(name))) {
    if (file !== path && !/\.(ya?ml|json)$/i.test(file)) continue;
    const content = await readWhole(file);
    const { documents, problems } = readDocuments(content, displayName(file));
    const mayBeSuite = (): boolean => content.includes('Suite') || TEST_FORMATS.some((each) => each.claims(null, file));
    if (problems.length > 0) (mayBeSuite() ? found.problems : inOtherFiles).push(...problems);
    for (const document of documents) {
      const format = TEST_FORMATS.find((each) => each.claims(document.value, file));
      if (format) found.foreign.push({ format, document });
      else if (looksLikeSuite(document)) await readSuite(document, found);
    }
  }
  // Another tool's repository holds templates and fixtures that are broken on purpose. Its suites read what they name.
  if (found.foreign.length > foreignBefore || inOtherFiles.length === 0) return;
  // So may a repository of any kind, if its .usherignore says so.
  const heeded = path === STANDARD_INPUT ? undefined : new Set((await listRepository([path])).files);
  found.problems.push(...inOtherFiles.filter(({ file }) => heeded?.has(file) ?? true));
}

const NO_SUITE = 'there is no document of kind TestSuite, and no suite of another tool';

/** Rejects if a path cannot be read. A path without a suite is reported. */
export async function findSuites(paths: readonly string[]): Promise<Suites> {
  const found: Suites = { suites: [], foreign: [], problems: [], warnings: [], files: new Set() };
  const empty: Problem[] = [];
  const count = (): number => found.suites.length + found.foreign.length + found.problems.length;
  for (const path of paths) {
    const before = count();
    await searchPath(path, found);
    if (count() === before) empty.push(problemAt({ file: displayName(path), line: 1, column: 1 }, NO_SUITE));
  }
  // Other tools pass over such a path, and their users name folders by a pattern.
  if (found.foreign.length > 0)
    found.warnings.push(...empty.map((each): Problem => ({ ...each, severity: 'warning' })));
  else found.problems.push(...empty);
  return found;
}
