export {
  compileAdmission,
  configurationFromText,
  describeCoverage,
  describeExceptions,
  describeHooks,
  loadText,
  otherRulesOf,
  possibleHooks,
  readsOf,
  snapshotReadsOf,
  type EngineOptions,
} from './configuration.ts';
export { defaultsOf, DIALECT_FLAGS, type Treatment } from './defaults.ts';
export { fromLists, toLists, type ListedConfiguration } from './format-1.ts';
export { ENTRIES } from './list.ts';
export { DIALECTS, sharesOf } from './shares.ts';
export { readConfiguration, writeConfiguration, type StoredConfiguration } from './stored.ts';
