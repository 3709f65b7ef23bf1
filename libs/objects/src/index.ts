export { select } from './draft.ts';
export { convertObject } from './convert/index.ts';
export type { Fault } from './decode.ts';
export { afterMutation } from './mutation.ts';
export {
  apiVersionOf,
  BUILT_IN_RESOURCES,
  builtInResource,
  groupVersion,
  guessPlural,
  type BuiltInResource,
} from './resources.ts';
export {
  asStored,
  atMutatingStage,
  atValidatingStage,
  unmutatedAtValidatingStage,
  withDefaults,
  type Write,
} from './stages.ts';
export { UID } from './stand-ins.ts';
export { podOf, WORKLOAD_TYPES } from './workload-pod.ts';
export { builtInStruct, builtInType, type BuiltInTypes } from './schema/built-in.ts';
export { formatFields } from './schema/notation.ts';
export { servedType } from './schema/served.ts';
export {
  definitionOf,
  referenceOf,
  shortName,
  typesOfDefinitions,
  type Definitions,
  type OpenApiSchema,
} from './schema/openapi.ts';
export type { Field, Struct, Type } from './schema/types.ts';
