// The package's entry point `usher`, also named `usher/engine`.
export * from '@usher/admission';
export { parseJson, stringifyJson, type Json, type JsonObject } from '@usher/json';
export { objectsView, type AdmissionRequest, type AdmissionResponse, type ClusterView } from '@usher/api';
export {
  configurationFromText,
  formatProblem,
  loadConfiguration,
  type Configuration,
  type Loaded,
  type Problem,
  type Sources,
} from '@usher/manifests';
