export { MAX_JSON_DEPTH, parseJson } from './parse.ts';
export { parseJsonInPieces } from './parse-in-pieces.ts';
export { canonicalJson, stringifyJson } from './stringify.ts';
export {
  fieldOf,
  getOwn,
  isJsonObject,
  jsonEqual,
  sameJsonText,
  setOwn,
  type Json,
  type JsonObject,
} from './values.ts';
