// Signatures only, until the files that implement them land.
import type { Json } from '@usher/json';
import type { KubeObject } from '@usher/kube';
import type { Configuration, PluginName } from './configuration.ts';
import type { Path, Position, Problem } from './problem.ts';
import type { Resource } from './resources.ts';

/** Named as commander names the flags, so a command's options can be passed as they are. */
export interface Sources {
  /** A directory of any supported kinds, or one such file. */
  manifests?: string;
  admissionControlConfigFile?: string;
  authorizationConfig?: string;
}

/** Whose reload a file or a problem counts towards. */
export type Controller = PluginName | 'authorization';

export interface SourceFiles {
  /** Changes whenever a name, a byte or a failure to read does. */
  fingerprint: string;
  /** The same for each configured controller alone. */
  fingerprints: Partial<Record<Controller, string>>;
  /** The directories whose events may mean a change. */
  watchPaths: string[];
}

export interface Loaded {
  /** Undefined when any problem is an error, so that half a configuration can never be used. */
  configuration: Configuration | undefined;
  /** The objects that are valid, whatever the others are. Only for reporting more problems. */
  partial: Configuration;
  problems: Problem[];
  /** The controllers whose files hold an error. */
  failed: Controller[];
  /** Whether a path given in `Sources` could not be read at all: exit code 2 rather than 1. */
  unreadable: boolean;
  /** Where an object, or a field of it, is written. The object is found by kind, namespace and name. */
  locate(object: Pick<Resource, 'kind' | 'metadata'>, path?: Path): Position | undefined;
  /** A problem at that place. */
  problemAt(object: Pick<Resource, 'kind' | 'metadata'>, path: Path, message: string, severity?: Problem['severity']): Problem;
}

export interface Document {
  value: Json;
  /** The position of a value, or of its nearest ancestor that is written. */
  locate(path?: Path): Position;
  problemAt(path: Path, message: string, hint?: string): Problem;
  /** The value at `path` as a document of its own, such as an item of a List. */
  child(path: Path): Document;
}

export interface Documents {
  /** Without empty and comment-only documents. */
  documents: Document[];
  /** Errors only: syntax, duplicate keys, limits. */
  problems: Problem[];
}

function pending(..._arguments: unknown[]): never {
  throw new Error('not implemented yet');
}

/** Reads the bytes without parsing any manifest. Never rejects: a failure becomes a problem of the load. */
export const readSources: (sources: Sources) => Promise<SourceFiles> = pending;
/** Yields to the event loop every few milliseconds. */
export const loadConfiguration: (sources: Sources | SourceFiles) => Promise<Loaded> = pending;
/** Parses YAML or JSON as Kubernetes does. `file` only names it in positions. */
export const readDocuments: (content: string | Uint8Array, file: string) => Documents = pending;
/** Replaces each List, at any depth, by its items. */
export const expandLists: (documents: Document[]) => Document[] = pending;
/** Reads `--cluster-objects`. Rejects only when the file cannot be read. */
export const readClusterObjects: (file: string) => Promise<{ objects: KubeObject[]; problems: Problem[] }> = pending;
/** Problems as a person reads them: the line, a caret and what to do. Reads the files for their lines. */
export const renderProblems: (problems: Problem[]) => string = pending;
/**
 * Defaults and validates one object in API form: no suffix rule, and parameters are allowed. Unknown fields,
 * `status` and the server's metadata are dropped. With errors, `resource` is the best reading there is.
 */
export const decodeApiObject: (value: Json) => { resource: Resource | undefined; errors: string[] } = pending;
/** For tests: the configuration of YAML text with any kinds. Rejects with the problems when it is invalid. */
export const configurationFromText: (text: string) => Promise<Configuration> = pending;
