import type { Snapshot } from '@usher/fleet';
import { isError, type Controller, type Problem } from '@usher/manifests';
import { loadConfiguration, type SourceFiles } from '@usher/sources';
import { createWasmLoader } from '@usher/wasm';

/** What the files contribute to a snapshot. */
export type Content = Pick<Snapshot, 'configuration' | 'modules'>;

export interface Load {
  /** Undefined when any problem is an error. */
  readonly content: Content | undefined;
  readonly errors: readonly Problem[];
  readonly warnings: readonly Problem[];
  readonly failed: readonly Controller[];
  readonly unreadable: boolean;
  /** The Wasm modules that are local files. */
  readonly moduleFiles: readonly string[];
}

export interface Loader {
  load(files: SourceFiles): Promise<Load>;
  /** Whether something that the manifests refer to has changed, or is worth another try. */
  referencesChanged(): Promise<boolean>;
}

export function createLoader(): Loader {
  const wasm = createWasmLoader();
  return {
    referencesChanged: () => wasm.changed(),
    async load(files) {
      const loaded = await loadConfiguration(files);
      const { configuration, modules, files: moduleFiles, problems: wasmProblems } = await wasm.resolve(loaded);
      const problems = [...loaded.problems, ...wasmProblems];
      return {
        content: configuration && { configuration, modules },
        errors: problems.filter(isError),
        warnings: problems.filter((problem) => !isError(problem)),
        failed: loaded.failed,
        unreadable: loaded.unreadable,
        moduleFiles,
      };
    },
  };
}
