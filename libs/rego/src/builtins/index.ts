import { messageOf } from '@usher/basics';
import { BuiltinFailure } from '../errors.ts';
import { metered, WORK_LIMIT } from '../meter.ts';
import type { Value } from '../values/value.ts';
import { invoke, type Builtin, type Clock } from './builtin.ts';
import { COLLECTIONS } from './collections.ts';
import { CORE } from './core.ts';
import { DOCUMENTS } from './documents.ts';
import { ENCODINGS } from './encodings.ts';
import { GLOBS } from './globs.ts';
import { NETWORKS } from './networks.ts';
import { NUMBERS } from './numbers.ts';
import { OBJECTS } from './objects.ts';
import { REGEXES } from './regexes.ts';
import { STRINGS } from './strings.ts';
import { TIMES } from './times.ts';
import { UNITS } from './units.ts';
import { VERSIONS } from './versions.ts';

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(
  [COLLECTIONS, CORE, DOCUMENTS, ENCODINGS, GLOBS, NETWORKS, NUMBERS, OBJECTS, REGEXES, STRINGS, TIMES, UNITS, VERSIONS]
    .flatMap((library) => Object.entries(library))
    .map(([name, signature]) => [name, { ...signature, name, arity: signature.params.length }]),
);

export function isBuiltin(name: string): boolean {
  return BUILTINS.has(name);
}

/** For a host of Rego that was compiled elsewhere. A failure is thrown as an Error. */
export function callBuiltin(name: string, args: Value[], clock: Clock): Value | undefined {
  const callee = BUILTINS.get(name);
  if (callee?.arity !== args.length) throw new Error('Usher does not provide it');
  try {
    return metered(WORK_LIMIT, () => invoke(callee, clock, args));
  } catch (thrown) {
    throw new Error(thrown instanceof BuiltinFailure ? thrown.message : messageOf(thrown), { cause: thrown });
  }
}
