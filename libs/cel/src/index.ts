export { createEnvironment, type Environment, type EnvironmentOptions } from './environment.ts';
export {
  authorizerValue,
  compile,
  EXPRESSION_COST_LIMIT,
  formatValue,
  resourceCheckValue,
  toJson,
  typeNameOf,
  type Authorize,
  type AuthorizerAnswer,
  type AuthorizerQuestion,
  type AuthorizerResource,
  type AuthorizerUser,
  type Bindings,
  type Compilation,
  type Issue,
  type Meter,
  type Program,
  type Trace,
  type TraceStep,
} from './program.ts';
export { settle, Suspension } from './suspension.ts';
export { sameType, typeName, types, type Type } from './types.ts';
export { CelError, isError, LazyFields, Struct, type Result, type Value } from './values.ts';
