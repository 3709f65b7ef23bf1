// The parts of which a `Library` is made.
export {
  A,
  func,
  method,
  type Implementation,
  type Options as OverloadOptions,
  type Overload,
} from './library/overload.ts';
export { regexCost } from './library/regex.ts';
export { addressText, parseAddress } from './library/address.ts';
export { codePointCount, compareStrings, goFixed, goFloat, goQuote, goTrim, hasSurrogates } from './runtime/go-text.ts';
export { compileCapturing, compileRegex, matchesOf, type CapturingRegex } from './regex/index.ts';
export { parsePattern, type Pattern } from './regex/parse.ts';
export { compare } from './runtime/compare.ts';
export { ENTRY_WORK, ITEM_WORK, Run, scanCost } from './runtime/run.ts';
export { Duration, parseTimestamp, SECOND, Timestamp, timestamp } from './runtime/time.ts';
export { dottedName, type Call, type Node } from './syntax/ast.ts';
export type { LibraryMacro } from './syntax/macros.ts';
export {
  Boxed,
  Bytes,
  double,
  doubleValue,
  int,
  isInt,
  isList,
  isMap,
  mapGet,
  NO_SUCH_OVERLOAD,
  Optional,
  Uint,
  type AnyMap,
  type Int,
  type List,
} from './values.ts';
