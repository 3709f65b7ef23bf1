// A source without a single file looks just like a failed sync or a lost mount, and would allow everything.
import { resolve, sep } from 'node:path';
import type { Objection } from '@usher/fleet';
import { fileProblem, type Configuration, type Problem, type Resource } from '@usher/manifests';
import type { SourceFiles, Sources } from '@usher/sources';

const HINT = 'to run no policies from it, leave a file that has only a comment';

/** The paths of `--manifests` and `--policies` that hold no file. An AdmissionConfiguration's keep upstream's meaning. */
export function emptySourcesOf({ manifests = [], policies = [] }: Sources, { paths }: SourceFiles): string[] {
  return [manifests, policies].flat().filter((source) => {
    const root = resolve(source);
    return source !== '-' && !paths.some((path) => path === root || path.startsWith(root + sep));
  });
}

export const lostAllFiles = (source: string): Problem => fileProblem(source, 'all its files are gone', HINT);

const namesIn = ({ resources }: Configuration): string[] => resources.filter(({ tier }) => tier !== 'api').map(nameOf);
const nameOf = ({ kind, metadata }: Resource): string => `${kind}/${metadata.namespace ?? ''}/${metadata.name}`;

/**
 * A watcher cannot know whether a source that is empty at its start had files before. The live version shows it, by
 * holding something that no source has now. The result is called for each load.
 */
export function doubtEmptySources(): (empty: readonly string[], loaded: Configuration) => Objection | undefined {
  let isCleared = false;
  return (empty, loaded) => {
    isCleared ||= empty.length === 0;
    if (isCleared) return undefined;
    const present = new Set(namesIn(loaded));
    return (live) => {
      isCleared ||= live !== undefined && namesIn(live.configuration).every((name) => present.has(name));
      if (isCleared) return undefined;
      return `${empty.join(', ')}: there is no file, but the live version has policies that may have come from there (${HINT})`;
    };
  };
}
