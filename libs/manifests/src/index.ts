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
export {
  configurationFromText,
  decodeApiObject,
  expandLists,
  loadConfiguration,
  readClusterObjects,
  readDocuments,
  readSources,
  renderProblems,
  type Controller,
  type Document,
  type Documents,
  type Loaded,
  type SourceFiles,
  type Sources,
} from './contract.ts';
export { formatPath, formatProblem, isError, type Path, type Position, type Problem } from './problem.ts';
export type * from './resources.ts';
export {
  admissionEnvironment,
  authorizationEnvironment,
  variableType,
  type AdmissionEnvironmentOptions,
  type AdmissionScope,
} from './cel/environments.ts';
export { compileExpression, compileVariables, type ExpressionRole } from './cel/expressions.ts';
