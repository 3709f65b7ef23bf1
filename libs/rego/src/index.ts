export { callBuiltin, isBuiltin } from './builtins/index.ts';
export { RegoError, type Place } from './errors.ts';
export { WORK_LIMIT } from './meter.ts';
export { compileRego, type Compilation, type Program, type Query } from './program.ts';
export type { RegoVersion } from './syntax/parser.ts';
export { parseValue } from './syntax/value.ts';
export { show } from './values/print.ts';
export { get, isObject, ObjectView, RegoSet, type Value } from './values/value.ts';
