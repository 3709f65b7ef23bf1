import { createHash } from 'node:crypto';
import type { KubeObject } from '@usher/api';
import { addToGroup } from '@usher/basics';
import {
  addProblems,
  identityOf,
  openCollection,
  type Collection,
  type Identity,
  type Manifest,
  type Refused,
} from './collection.ts';
import type { Configuration, Controller } from './configuration.ts';
import type { Amend, Document } from './documents/document.ts';
import type { ParseCache } from './documents/parse-cache.ts';
import type { FileGroup, PassedOver, SourceFile } from './files.ts';
import type { CheckContext, Circumstances, Format, FormatEntry } from './format.ts';
import { compareProblems, formatPath, isError, type Path, type Position, type Problem } from './problem.ts';
import { loadRepository } from './repository.ts';
import { compareResources, type Resource } from './resources.ts';
import { loadStatic } from './static-manifests.ts';
import { runInSlices, type Steps } from './steps.ts';

export interface Loaded {
  /** Undefined when any problem is an error, so that half a configuration can never be used. */
  configuration: Configuration | undefined;
  /** The objects that are valid, whatever the others are. Only for reporting more problems. */
  partial: Configuration;
  /** Each policy object as it is written, in file order. */
  documents: Document[];
  /** By file, line and column. */
  problems: Problem[];
  passedOver: PassedOver[];
  /** Of a repository, in file order. */
  refused: Refused[];
  /** The controllers whose files hold an error. */
  failed: Controller[];
  /** Whether a path given in `Sources` could not be read at all: exit code 2 rather than 1. */
  unreadable: boolean;
  /** Where an object, or a field of it, is written. The object is found by kind, namespace and name. */
  locate(object: Identity, path?: Path, offset?: number): Position | undefined;
  /** A problem at that place. */
  problemAt(object: Identity, path: Path, message: string, severity?: Problem['severity']): Problem;
}

export interface LoadInput {
  readonly groups: readonly FileGroup[];
  /** What the groups that hold no manifests have contributed. */
  readonly settings: Omit<Configuration, 'resources' | 'hashes'>;
  readonly unreadable: boolean;
  readonly circumstances?: Circumstances;
  /** For a caller that loads the same sources again and again. */
  readonly cache?: ParseCache | undefined;
  /** Sees each document of a repository's policies before it is decoded. */
  readonly amend?: Amend | undefined;
}

/** kube-apiserver's hash of a manifest directory. */
function* hashFiles(files: SourceFile[]): Steps<string> {
  const hash = createHash('sha256');
  for (const { bytes } of files) {
    hash.update(bytes).update('\0');
    yield;
  }
  return files.length === 0 ? '' : `sha256:${hash.digest('hex')}`;
}

function* hashPlugins(all: readonly FileGroup[]): Steps<Configuration['hashes']> {
  const hashes: Configuration['hashes'] = {};
  const directories = all.filter(({ holds }) => holds === 'manifests');
  // The order is part of a snapshot's hash.
  const known = new Map<string, string>();
  for (const plugin of new Set(directories.flatMap(({ controllers }) => controllers).sort())) {
    const groups = directories.filter(({ controllers }) => controllers.includes(plugin));
    // One directory often serves every plugin.
    const key = groups.map((group) => directories.indexOf(group)).join();
    hashes[plugin] = known.get(key) ?? (yield* hashFiles(groups.flatMap(({ files }) => files)));
    known.set(key, hashes[plugin]);
  }
  return hashes;
}

function byFormat(manifests: Iterable<Manifest>): Map<Format, Resource[]> {
  const groups = new Map<Format, Resource[]>();
  for (const { format, resource } of manifests) {
    if (format) addToGroup(groups, format, resource);
  }
  return groups;
}

function hookNamesOf(manifests: Collection['all']): Set<string> {
  const all = [...manifests.values()];
  const hooks = [...byFormat(all.filter(({ valid }) => valid))].flatMap(([format, own]) => format.hooks(own));
  return new Set([
    ...hooks.flatMap(({ name, shortName = name, configuration }) => [
      shortName,
      name,
      ...(configuration ? [`${configuration}/${name}`] : []),
    ]),
    // What refers to an invalid policy is not at fault.
    ...all.flatMap(({ valid, resource }) => (valid ? [] : [resource.metadata.name])),
  ]);
}

function* checkAcross(collection: Collection, circumstances: Circumstances | undefined): Steps<void> {
  const { tier, unreadNames, own, all } = collection;
  const manifests = new Map(own.map((manifest) => [manifest.resource, manifest]));
  let hookNames: Set<string> | undefined;
  const error: CheckContext['error'] = (resource, path, message, hint) =>
    (manifests.get(resource) as Manifest).document.problemAt(path, message, hint);
  const context: CheckContext = {
    ...circumstances,
    tier,
    unreadNames,
    objects: own.flatMap(({ format, valid, resource }) => (valid && !format ? [resource] : [])),
    isValid: (resource) => manifests.get(resource)?.valid ?? false,
    hookNames: () => (hookNames ??= hookNamesOf(all)),
    error,
    warning: (...parts) => ({ ...error(...parts), severity: 'warning' }),
  };
  for (const [format, resources] of byFormat(own)) {
    for (const problem of format.check?.(resources, context) ?? []) {
      addProblems(collection, [problem]);
      yield;
    }
  }
}

function configurationOf(manifests: Iterable<Manifest>): Pick<Configuration, 'resources' | 'objects'> {
  const [resources, objects]: [Resource[], Resource[]] = [[], []];
  for (const { resource, format, valid } of manifests) if (valid) (format ? resources : objects).push(resource);
  return {
    resources: resources.sort(compareResources),
    ...(objects.length > 0 && { objects: objects.sort(compareResources) as KubeObject[] }),
  };
}

/** Yields to the event loop every few milliseconds. */
export async function loadGroups(input: LoadInput, entries: readonly FormatEntry[]): Promise<Loaded> {
  const manifests: Collection['all'] = new Map();
  const collections = new Map<FileGroup, Collection>();
  let passedOver: PassedOver[] = [];
  for (const group of input.groups) {
    const collection = openCollection(group.holds === 'repository' ? 'repository' : 'static', manifests, input.cache);
    collections.set(group, collection);
    if (group.holds === 'repository') passedOver = await loadRepository(group, entries, collection, input.amend);
    if (group.holds !== 'manifests') continue;
    const formats = await Promise.all(entries.filter((each) => each.inManifests).map((each) => each.load()));
    const otherGroups = entries.flatMap(({ inManifests, groups }) => (inManifests ? [] : groups));
    await runInSlices(loadStatic(group, { formats, otherGroups }, collection));
  }

  input.cache?.endLoad();

  const failed = new Set<Controller>();
  let problems: Problem[] = [];
  for (const [group, collection] of collections) {
    await runInSlices(checkAcross(collection, input.circumstances));
    const found = group.problems.concat(collection.problems);
    if (found.some(isError)) for (const controller of group.controllers) failed.add(controller);
    problems = problems.concat(found);
  }

  const hashes = await runInSlices(hashPlugins(input.groups));
  const configuration = { ...configurationOf(manifests.values()), hashes, ...input.settings };
  const locate: Loaded['locate'] = (object, path, offset) =>
    manifests.get(identityOf(object))?.document.locate(path, offset);
  return {
    configuration: problems.some(isError) ? undefined : configuration,
    partial: configuration,
    documents: [...manifests.values()].flatMap(({ document, format }) => (format ? [document] : [])),
    problems: problems.sort(compareProblems),
    passedOver,
    refused: [...collections.values()].flatMap(({ refused }) => refused),
    failed: [...failed],
    unreadable: input.unreadable,
    locate,
    problemAt: (object, path, message, severity = 'error') => ({
      ...(locate(object, path) ?? { file: `${object.kind}/${object.metadata.name}`, line: 1, column: 1 }),
      field: formatPath(path),
      severity,
      message,
    }),
  };
}
