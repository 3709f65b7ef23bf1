export { readClusterObjects } from './cluster-objects.ts';
export { loadConfiguration } from './load.ts';
export { isManifestName, type Stamp } from './files.ts';
export { refusePipes } from './pipes.ts';
export { IGNORE_FILE, listRepository } from './repository-files.ts';
export { findUnreadPolicies } from './unread-policies.ts';
export { readSources, type SourceFiles, type Sources } from './read-sources.ts';
export { renderProblems } from './render.ts';
