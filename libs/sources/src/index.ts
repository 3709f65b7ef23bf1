export { readClusterObjects } from './cluster-objects.ts';
export { loadConfiguration } from './load.ts';
export { readSources, type SourceFiles, type Sources } from './read-sources.ts';
export { renderProblems } from './render.ts';
