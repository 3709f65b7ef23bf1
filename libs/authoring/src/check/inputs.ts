// The files that `check` is given. They are read as they are judged, and again for the objects that others look up.
import { stat } from 'node:fs/promises';
import { counted } from '@usher/basics';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { isError, type Problem } from '@usher/manifests';
import { BUILT_IN_RESOURCES, groupVersion, select } from '@usher/objects';
import { isReview, problemAt, readEntries, type Entry, type Locate } from '../entries.ts';
import { displayName, heldChunksOf, listFiles, STANDARD_INPUT } from '../files.ts';
import { isManifest, type Manifest } from './judge.ts';
import { findTemplates, type Project } from './templates.ts';

export type Input = { value: Json; locate: Locate } | { problem: Problem } | { note: string };

export interface Inputs {
  /** A path that holds nothing to judge is a problem. */
  read(): AsyncIterable<Input>;
  /** Only documents whose text matches `mention` are looked at. */
  objects(wanted: (object: Manifest) => boolean, mention?: RegExp): Promise<Manifest[]>;
}

/** One path of the command line. */
interface Source {
  path: string;
  isDirectory: boolean;
  files: string[];
  piped?: () => AsyncIterable<Buffer>;
  projects: Project[];
  notes: string[];
}

/** Version control, packages, the inside of a mounted ConfigMap, and what editors and macOS leave behind. */
const NOT_THE_USERS = /^(\.(git|hg|svn)$|node_modules$|\.[.#_])/;

async function openSource(path: string): Promise<Source> {
  const notes: string[] = [];
  const listed = await listFiles(
    path,
    (name, inner) => NOT_THE_USERS.test(name) && notes.push(`${inner} is passed over`) > 0,
  );
  const stats = path === STANDARD_INPUT ? undefined : await stat(path);
  if (!stats?.isFile() && !stats?.isDirectory()) {
    return { path, isDirectory: false, files: listed, piped: await heldChunksOf(path), projects: [], notes };
  }
  const { projects, partOf } = findTemplates(listed);
  const templates: string[] = [];
  const files = listed.filter((file) => {
    const part = partOf(file);
    if (part === 'patch') notes.push(`${file} is passed over: a Kustomization uses it, and not as a resource`);
    if (part === 'template') templates.push(file);
    return !part;
  });
  if (templates.length)
    notes.push(`passed over, as ${counted(templates.length, 'template')} of Helm: ${templates.join(', ')}`);
  return { path, isDirectory: stats.isDirectory(), files, projects, notes };
}

/** Such as Skaffold's or kind's: no built-in kind, and without metadata or in an API group that no cluster can have. */
function isToolConfiguration({ apiVersion, kind, metadata }: JsonObject): boolean {
  const { group } = groupVersion(String(apiVersion));
  const isOdd = !metadata || (!group.includes('.') && BUILT_IN_RESOURCES.every((each) => each.group !== group));
  return isOdd && BUILT_IN_RESOURCES.every((each) => each.kind.toLowerCase() !== String(kind).toLowerCase());
}

/** A chart's values, a workflow and the like lie among objects. A Kustomization is known even when it is named. */
function isForOthers(value: Json, isNamed: boolean): boolean {
  if (!isJsonObject(value) || (!value.kind && !value.metadata)) return !isNamed;
  const isLocal = select(value, 'metadata.annotations')[0]?.['config.kubernetes.io/local-config'] === 'true';
  return (
    isLocal ||
    String(value.apiVersion).startsWith('kustomize.config.k8s.io/') ||
    (!isNamed && !isReview(value) && (value.kind === 'TestSuite' || isToolConfiguration(value)))
  );
}

async function* readSource(
  { files, isDirectory, piped }: Source,
  only?: RegExp,
): AsyncIterable<Entry | { note: string }> {
  for (const file of files) {
    const isNamed = !isDirectory && !/(^|[\\/])kustomization\.ya?ml$/.test(file);
    let hasOthers = false;
    for await (const entry of readEntries(file, { piped: piped?.(), only })) {
      if ('problem' in entry ? isDirectory && entry.isForeign : isForOthers(entry.value, isNamed)) hasOthers = true;
      else yield entry;
    }
    if (hasOthers) yield { note: `${displayName(file)} is passed over: it is not for a cluster` };
  }
}

const describeProject = ({ directory, sort, renderer }: Project, command: string): string =>
  `${directory} is a ${sort}. To check what it makes, run \`${renderer} | ${command} -\``;

async function* readSources(sources: readonly Source[], command: string): AsyncIterable<Input> {
  const empty: Source[] = [];
  for (const source of sources) {
    let isEmpty = true;
    for await (const input of readSource(source)) {
      if ('value' in input || ('problem' in input && isError(input.problem))) isEmpty = false;
      yield input;
    }
    if (isEmpty) empty.push(source);
    for (const note of source.notes) yield { note };
    for (const project of source.projects) yield { note: describeProject(project, command) };
  }
  for (const { path, isDirectory, piped, notes, projects } of empty) {
    // An empty pipe may be a renderer that failed, and an empty directory a wrong path.
    if (isDirectory || piped || empty.length === sources.length) {
      const problem = problemAt({ file: displayName(path), line: 1, column: 1 }, 'there is no object to check');
      yield { problem: { ...problem, ...(projects[0] && { hint: describeProject(projects[0], command) }) } };
    } else if (!notes.length) yield { note: `${path} holds no object` };
  }
}

/** Rejects if a path cannot be read. `command` is how to check a pipe, for advice. */
export async function openInputs(paths: readonly string[], command = 'usher check'): Promise<Inputs> {
  const sources: Source[] = [];
  for (const path of paths) sources.push(await openSource(path));
  return {
    read: () => readSources(sources, command),
    async objects(wanted, mention) {
      const found: Manifest[] = [];
      for (const source of sources) {
        for await (const input of readSource(source, mention)) {
          if ('value' in input && isManifest(input.value) && wanted(input.value)) found.push(input.value);
        }
      }
      // A parsed string may be a slice of the file's text, and keep all of that alive.
      return structuredClone(found);
    },
  };
}
