export {
  admissionEnvironment,
  authorizationEnvironment,
  variableType,
  type AdmissionEnvironmentOptions,
  type AdmissionScope,
} from './cel/environments.ts';
export { compileExpression, compileVariables, type ExpressionRole } from './cel/expressions.ts';
export { readClusterObjects } from './cluster-objects.ts';
export {
  emptyConfiguration,
  PLUGINS,
  STATIC_SUFFIX,
  type ApiTier,
  type Configuration,
  type Parameters,
  type PluginName,
  type PolicySet,
  type WebhookPluginName,
} from './configuration.ts';
export { expandLists, type Document } from './documents/document.ts';
export { readDocuments, type Documents } from './documents/read.ts';
export { stringifyYaml } from './documents/stringify.ts';
export { asStableVersion, decodeApiObject, decodeDocument, KINDS } from './kinds/decode.ts';
export { ADMISSION_API_VERSION } from './kinds/kind.ts';
export { configurationFromText, loadConfiguration, loadText, type Loaded } from './load.ts';
export {
  compareProblems,
  formatPath,
  formatProblem,
  isError,
  type Path,
  type Position,
  type Problem,
} from './problem.ts';
export { renderProblems } from './render.ts';
export type * from './resources.ts';
export { readSources, type Controller, type SourceFiles, type Sources } from './sources/read-sources.ts';
export { didYouMean } from './validation/suggest.ts';
