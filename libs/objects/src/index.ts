export { select } from './draft.ts';
export { KINDS, withDefaults } from './kinds.ts';
export {
  apiVersionOf,
  BUILT_IN_RESOURCES,
  builtInResource,
  groupVersion,
  guessPlural,
  type BuiltInResource,
} from './resources.ts';
export { asStored, atMutatingStage, atValidatingStage, type Write } from './stages.ts';
export { UID } from './stand-ins.ts';
export { podOf, WORKLOAD_TYPES } from './workload-pod.ts';
