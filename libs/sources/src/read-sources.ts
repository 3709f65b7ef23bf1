import { hash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { PLUGINS } from '@usher/dialects/kubernetes';
import type { Treatment } from '@usher/dialects';
import {
  fileProblem,
  formatProblem,
  type Circumstances,
  type Configuration,
  type Controller,
  type FileGroup,
  type ReadFiles,
  type SourceFile,
} from '@usher/manifests';
import { readAdmissionConfiguration } from './admission-configuration.ts';
import { describeFailure, listManifests, readTogether, type Memory, type Readings } from './files.ts';
import { isPipe, readPipe } from './pipes.ts';
import { listRepository, type Listing } from './repository-files.ts';

/** Named as commander names the flags, so a command's options can be passed as they are. */
export interface Sources extends Circumstances, Treatment {
  /** A directory of any supported kinds, or one such file. Several count as one directory. */
  manifests?: string | string[];
  /** Repositories: files, directories of any depth or, for one reading, a pipe or `-`. */
  policies?: string | string[];
  admissionControlConfigFile?: string;
  authorizationConfig?: string;
  /** For a watcher that runs apart from the dispatcher: the authorizers' kubeconfigs need not exist here. */
  credentialsElsewhere?: boolean;
}

export interface SourceFiles {
  /** Changes whenever a name, a byte or a failure to read does. */
  fingerprint: string;
  /** The same for each configured controller alone. */
  fingerprints: Partial<Record<Controller, string>>;
  /** The directories whose events may mean a change. */
  watchPaths: string[];
  /** Every file that was read or tried, empty ones too, as an absolute path. */
  paths: string[];
  /** Whether a path given in `Sources` could not be read at all. */
  unreadable: boolean;
  groups: FileGroup[];
  readings: Readings;
  kubeConfigFiles: Configuration['kubeConfigFiles'];
  credentialsElsewhere: boolean;
  /** The sources' settings that no file holds. */
  flags?: Circumstances & Treatment;
}

type Collected = Pick<SourceFiles, 'groups' | 'kubeConfigFiles' | 'unreadable' | 'watchPaths'> & { memory: Memory };

function failure(path: string, error: unknown): ReadFiles {
  const problem = fileProblem(
    (error as NodeJS.ErrnoException).path ?? path,
    `unable to read: ${describeFailure(error)}`,
  );
  return { files: [], problems: [problem], paths: [] };
}

function openGroup(collected: Collected, holds: FileGroup['holds'], controllers: readonly Controller[]): FileGroup {
  const group = { holds, controllers, files: [], problems: [], paths: [] };
  collected.groups.push(group);
  return group;
}

async function addFile(path: string, group: FileGroup, collected: Collected): Promise<SourceFile | undefined> {
  collected.watchPaths.push(dirname(path));
  const { files, problems } = await readTogether(async () => [path], collected.memory).catch((error) =>
    failure(path, error),
  );
  group.paths.push(path);
  group.problems.push(...problems);
  if (problems.length > 0) return undefined;
  const file = files[0] ?? { path, bytes: Buffer.alloc(0) };
  group.files.push(file);
  return file;
}

async function addPlugins(path: string, collected: Collected): Promise<void> {
  const group = openGroup(collected, 'admissionConfiguration', PLUGINS);
  const file = await addFile(path, group, collected);
  if (!file) return void (collected.unreadable = true);
  const plugins = await readAdmissionConfiguration(file, (own) => addFile(own, group, collected), group.problems);

  for (const [plugin, { staticManifestsDir: directory, kubeConfigFile } = {}] of plugins) {
    if (kubeConfigFile) collected.kubeConfigFiles[plugin as keyof Configuration['kubeConfigFiles']] = kubeConfigFile;
    if (!directory) continue;
    collected.watchPaths.push(directory);
    const read = await readTogether(() => listManifests(directory), collected.memory).catch((error) =>
      failure(directory, error),
    );
    collected.groups.push({ ...read, holds: 'manifests', controllers: [plugin], plugin });
  }
}

async function addManifests(paths: string[], collected: Collected): Promise<void> {
  async function list(path: string): Promise<string[]> {
    const isDirectory = await stat(path).then((stats) => stats.isDirectory());
    collected.watchPaths.push(isDirectory ? path : dirname(path));
    return isDirectory ? listManifests(path) : [path];
  }
  const [first = ''] = paths;
  const read = await readTogether(
    async () => [...new Set((await Promise.all(paths.map(list))).flat())],
    collected.memory,
  ).catch((error) => {
    collected.unreadable = true;
    return failure(first, error);
  });
  if (read.files.length + read.problems.length === 0) {
    const hint = 'manifests end in .yaml, .yml or .json, and subdirectories are not read';
    read.problems.push({ ...fileProblem(first, 'there is no manifest here', hint), severity: 'warning' });
  }
  collected.groups.push({ ...read, holds: 'manifests', controllers: PLUGINS });
}

async function addRepository(roots: string[], collected: Collected): Promise<void> {
  const piped: ReadFiles[] = [];
  const paths: string[] = [];
  for (const root of new Set(roots)) {
    if (await isPipe(root)) piped.push(await readPipe(root).catch((error) => failure(root, error)));
    else paths.push(root);
  }
  let listing: Listing | undefined;
  const read = await readTogether(async () => (listing = await listRepository(paths)).files, collected.memory).catch(
    (error) => {
      collected.unreadable = true;
      return failure(paths[0] ?? '', error);
    },
  );
  // The parent sees a root that is a link being swapped, as git-sync's is.
  collected.watchPaths.push(...paths.map((path) => dirname(resolve(path))), ...(listing?.directories ?? []));
  const parts = [...piped, read];
  collected.groups.push({
    ...read,
    files: parts.flatMap(({ files }) => files),
    problems: parts.flatMap(({ problems }) => problems),
    holds: 'repository',
    controllers: [],
    roots,
    passedOver: listing?.passedOver,
  });
}

const digests = new WeakMap<SourceFile, string>();

function digestOfFile(file: SourceFile): string {
  const digest = digests.get(file) ?? hash('sha256', file.bytes);
  digests.set(file, digest);
  return digest;
}

function digestOf({ files, problems }: FileGroup): string {
  const parts = [...files.flatMap((file) => [file.path, digestOfFile(file)]), ...problems.map(formatProblem)];
  return hash('sha256', parts.join('\0'));
}

/**
 * Reads the bytes without parsing any manifest. Never rejects: a failure becomes a problem of the load. A file that
 * has not changed since `previous` is not read again.
 */
export async function readSources(sources: Sources, previous?: SourceFiles): Promise<SourceFiles> {
  const memory: Memory = { earlier: previous?.readings ?? new Map(), present: new Map() };
  const collected: Collected = { groups: [], kubeConfigFiles: {}, unreadable: false, watchPaths: [], memory };
  const manifests = [sources.manifests ?? []].flat();
  const policies = [sources.policies ?? []].flat();
  if (sources.admissionControlConfigFile !== undefined) await addPlugins(sources.admissionControlConfigFile, collected);
  if (manifests.length > 0) await addManifests(manifests, collected);
  if (policies.length > 0) await addRepository(policies, collected);
  if (sources.authorizationConfig !== undefined) {
    const group = openGroup(collected, 'authorizationConfiguration', ['authorization']);
    if (!(await addFile(sources.authorizationConfig, group, collected))) collected.unreadable = true;
  }

  const fingerprints: SourceFiles['fingerprints'] = {};
  const ofGroups = collected.groups.map((group) => {
    const digest = digestOf(group);
    for (const controller of group.controllers) fingerprints[controller] = (fingerprints[controller] ?? '') + digest;
    return digest;
  });
  return {
    groups: collected.groups,
    kubeConfigFiles: collected.kubeConfigFiles,
    unreadable: collected.unreadable,
    readings: memory.present,
    fingerprint: ofGroups.join(''),
    fingerprints,
    watchPaths: [...new Set(collected.watchPaths.map((path) => resolve(path)))],
    paths: collected.groups.flatMap(({ paths }) => paths.map((path) => resolve(path))),
    credentialsElsewhere: sources.credentialsElsewhere ?? false,
    flags: sources,
  };
}
