import { PLUGINS } from '@usher/dialects/kubernetes';
import type { Snapshot } from '@usher/fleet';
import { isError, ParseCache, type Controller, type Problem } from '@usher/manifests';
import { loadConfiguration, type SourceFiles, type Sources } from '@usher/sources';
import { createWasmLoader, type ModuleSettings } from '@usher/wasm';
import { emptySourcesOf, lostAllFiles } from './empty-sources.ts';
import { createPositionNoter, type Positions } from './positions.ts';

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
  /** The sources that hold no file. */
  readonly empty: readonly string[];
  positions(): Promise<Positions>;
}

export interface Loader {
  /** A source that had files at the `lastGood` load must still have some. */
  load(files: SourceFiles, lastGood: Load | undefined): Promise<Load>;
  /** Whether something that the manifests refer to has changed, or is worth another try. */
  referencesChanged(): Promise<boolean>;
}

export function createLoader(sources: Sources & ModuleSettings): Loader {
  const wasm = createWasmLoader(sources);
  const cache = new ParseCache();
  const positionsOf = createPositionNoter();
  return {
    referencesChanged: () => wasm.changed(),
    async load(files, lastGood) {
      const loaded = await loadConfiguration(files, { cache });
      const { configuration, modules, files: moduleFiles, problems: wasmProblems } = await wasm.resolve(loaded);
      const empty = emptySourcesOf(sources, files);
      const lost = configuration && lastGood ? empty.filter((each) => !lastGood.empty.includes(each)) : [];
      const problems = [...lost.map(lostAllFiles), ...loaded.problems, ...wasmProblems];
      return {
        content: configuration && lost.length === 0 ? { configuration, modules } : undefined,
        errors: problems.filter(isError),
        warnings: problems.filter((problem) => !isError(problem)),
        failed: lost.length > 0 ? PLUGINS : loaded.failed,
        unreadable: loaded.unreadable,
        moduleFiles,
        empty,
        positions: positionsOf(configuration?.resources ?? [], loaded.locate),
      };
    },
  };
}
