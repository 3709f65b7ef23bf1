import { createHash } from 'node:crypto';
import { emptyConfiguration, PLUGINS, type Configuration } from './configuration.ts';
import type { Document } from './documents/document.ts';
import { identityOf, loadManifests, type Identity, type Manifest } from './manifest-set.ts';
import {
  compareProblems,
  formatPath,
  formatProblem,
  isError,
  type Path,
  type Position,
  type Problem,
} from './problem.ts';
import type { Resource } from './resources.ts';
import { decodeAuthorizationConfiguration } from './sources/authorization-configuration.ts';
import type { SourceFile } from './sources/files.ts';
import {
  readSources,
  type Controller,
  type FileGroup,
  type SourceFiles,
  type Sources,
} from './sources/read-sources.ts';
import { runInSlices, type Steps } from './steps.ts';

export interface Loaded {
  /** Undefined when any problem is an error, so that half a configuration can never be used. */
  configuration: Configuration | undefined;
  /** The objects that are valid, whatever the others are. Only for reporting more problems. */
  partial: Configuration;
  /** Each object as it is written, in file order. */
  documents: Document[];
  /** By file, line and column. */
  problems: Problem[];
  /** The controllers whose files hold an error. */
  failed: Controller[];
  /** Whether a path given in `Sources` could not be read at all: exit code 2 rather than 1. */
  unreadable: boolean;
  /** Where an object, or a field of it, is written. The object is found by kind, namespace and name. */
  locate(object: Identity, path?: Path): Position | undefined;
  /** A problem at that place. */
  problemAt(object: Identity, path: Path, message: string, severity?: Problem['severity']): Problem;
}

type LoadInput = Pick<SourceFiles, 'groups' | 'kubeConfigFiles' | 'credentialsElsewhere' | 'unreadable'>;

/** kube-apiserver's hash of a manifest directory. */
function* hashFiles(files: SourceFile[]): Steps<string> {
  const hash = createHash('sha256');
  for (const { bytes } of files) {
    hash.update(bytes).update('\0');
    yield;
  }
  return files.length === 0 ? '' : `sha256:${hash.digest('hex')}`;
}

/** Valid names are ASCII, where JavaScript's order is bytewise. */
function compareResources({ metadata: left }: Resource, { metadata: right }: Resource): number {
  if (left.name !== right.name) return left.name < right.name ? -1 : 1;
  return (left.namespace ?? '') < (right.namespace ?? '') ? -1 : 1;
}

function loadAuthorization(file: SourceFile, input: LoadInput, configuration: Configuration): Problem[] {
  const problems: Problem[] = [];
  const authorization = decodeAuthorizationConfiguration(file, !input.credentialsElsewhere, problems);
  const authorizationHash = `sha256:${createHash('sha256').update(file.bytes).digest('hex')}`;
  if (authorization) Object.assign(configuration, { authorization, authorizationHash });
  return problems;
}

function* load(input: LoadInput): Steps<Loaded> {
  const configuration = { ...emptyConfiguration(), kubeConfigFiles: input.kubeConfigFiles };
  const manifests = new Map<string, Manifest>();
  const failed = new Set<Controller>();
  let problems: Problem[] = [];

  for (const group of input.groups) {
    let found = group.problems;
    if (group.holds === 'manifests') found = found.concat(yield* loadManifests(group, manifests));
    if (group.holds === 'authorizationConfiguration') {
      found = found.concat(group.files.flatMap((file) => loadAuthorization(file, input, configuration)));
    }
    if (found.some(isError)) for (const controller of group.controllers) failed.add(controller);
    problems = problems.concat(found);
  }
  for (const plugin of PLUGINS) {
    const groups = input.groups.filter(
      ({ holds, controllers }) => holds === 'manifests' && controllers.includes(plugin),
    );
    if (groups.length > 0) configuration.hashes[plugin] = yield* hashFiles(groups.flatMap(({ files }) => files));
  }
  const sorted = [...manifests.values()].sort((left, right) => compareResources(left.resource, right.resource));
  for (const { resource, kind, valid } of sorted)
    if (valid) (configuration[kind.collection] as Resource[]).push(resource);

  const locate: Loaded['locate'] = (object, path) => manifests.get(identityOf(object))?.document.locate(path);
  return {
    configuration: failed.size === 0 ? configuration : undefined,
    partial: configuration,
    documents: [...manifests.values()].map(({ document }) => document),
    problems: problems.sort(compareProblems),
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

/** Yields to the event loop every few milliseconds. */
export async function loadConfiguration(sources: Sources | SourceFiles): Promise<Loaded> {
  return runInSlices(load('groups' in sources ? sources : await readSources(sources)));
}

/** Loads YAML or JSON text as if it were the one file of `--manifests`. */
export function loadText(text: string | Uint8Array, path = 'manifests.yaml'): Promise<Loaded> {
  const files = text.length === 0 ? [] : [{ path, bytes: Buffer.from(text) }];
  const group: FileGroup = { holds: 'manifests', controllers: PLUGINS, files, problems: [], paths: [path] };
  return runInSlices(load({ groups: [group], kubeConfigFiles: {}, credentialsElsewhere: false, unreadable: false }));
}

/** The configuration of text with any kinds. Rejects with the problems when it is invalid. */
export async function configurationFromText(text: string): Promise<Configuration> {
  const { configuration, problems } = await loadText(text);
  if (!configuration) throw new Error(problems.filter(isError).map(formatProblem).join('\n'));
  return configuration;
}
