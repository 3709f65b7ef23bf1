import { digestOf } from '@usher/basics';
import { defaultsOf, DIALECTS } from '@usher/dialects';
import { loadGroups, type FileGroup, type Loaded, type LoadInput } from '@usher/manifests';
import { decodeAuthorizationConfiguration } from './authorization-configuration.ts';
import { readSources, type SourceFiles, type Sources } from './read-sources.ts';

export type LoadOptions = Pick<LoadInput, 'cache' | 'amend'>;

function loadFiles(
  { groups, kubeConfigFiles, credentialsElsewhere, unreadable, flags }: SourceFiles,
  { cache, amend }: LoadOptions,
): Promise<Loaded> {
  const { now = Date.now(), apiPolicies } = flags ?? {};
  const defaults = defaultsOf(flags ?? {});
  let settings: LoadInput['settings'] = { kubeConfigFiles, ...(Object.keys(defaults).length > 0 && { defaults }) };
  const withAuthorization = (group: FileGroup): FileGroup => {
    const [file] = group.files;
    if (group.holds !== 'authorizationConfiguration' || !file) return group;
    const problems = [...group.problems];
    const authorization = decodeAuthorizationConfiguration(file, !credentialsElsewhere, problems);
    const authorizationHash = digestOf(file.bytes);
    if (authorization) settings = { ...settings, authorization, authorizationHash };
    return { ...group, problems };
  };
  const circumstances = { now, apiPolicies };
  const decoded = groups.map(withAuthorization);
  return loadGroups({ groups: decoded, settings, unreadable, circumstances, cache, amend }, DIALECTS);
}

/** Yields to the event loop every few milliseconds. */
export async function loadConfiguration(sources: Sources | SourceFiles, options: LoadOptions = {}): Promise<Loaded> {
  return loadFiles('groups' in sources ? sources : await readSources(sources), options);
}
