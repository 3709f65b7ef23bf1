export { createEnvironment, type Environment, type EnvironmentOptions, type Library } from './environment.ts';
export { followShapes, type Alternatives, type ShapeRules } from './check/follow.ts';
export * from './extending.ts';
export type { Issue } from './issues.ts';
export {
  authorizerValue,
  resourceCheckValue,
  type Authorize,
  type AuthorizerAnswer,
  type AuthorizerQuestion,
  type AuthorizerResource,
  type AuthorizerUser,
} from './library/authorizer.ts';
export { compile, parseExpression, type Bindings, type Compilation, type Meter, type Program } from './program.ts';
export { formatValue } from './runtime/print.ts';
export { EXPRESSION_COST_LIMIT } from './runtime/run.ts';
export { toJson } from './runtime/to-json.ts';
export { settle, Suspension } from './suspension.ts';
export type { Trace, TraceStep } from './trace.ts';
export { sameType, typeName, types, type Type } from './types.ts';
export { CelError, isError, LazyFields, Struct, typeNameOf, type Result, type Value } from './values.ts';
