// Files as a source has read them.
import type { Controller, PluginName } from './configuration.ts';
import type { Problem } from './problem.ts';

export interface SourceFile {
  path: string;
  bytes: Buffer;
}

export interface ReadFiles {
  /** Without the empty ones. */
  files: SourceFile[];
  problems: Problem[];
  /** Every file that was tried. */
  paths: string[];
}

/** Something in a repository that is no policy, and that no policy needs. */
export interface PassedOver {
  file: string;
  /** Of a document. Absent for a whole file or directory. */
  line?: number;
  reason: string;
}

/** Files that are read, and fail, together. */
export interface FileGroup extends ReadFiles {
  holds: 'manifests' | 'repository' | 'admissionConfiguration' | 'authorizationConfiguration';
  controllers: readonly Controller[];
  /** Set when the directory may hold only this plugin's kinds. */
  plugin?: PluginName;
  /** For a repository: the paths that were given, and what was not read. */
  roots?: readonly string[];
  passedOver?: readonly PassedOver[];
}
