import { addToGroup } from '@usher/basics';
import { authorizerLibrary } from './authorizer.ts';
import { conversions } from './conversions.ts';
import { listLibrary } from './lists.ts';
import { formatLibrary } from './named-formats.ts';
import { networkLibrary } from './network.ts';
import { operators } from './operators.ts';
import { optionalLibrary } from './optionals.ts';
import type { Overload } from './overload.ts';
import { quantityLibrary } from './quantity.ts';
import { regexLibrary } from './regex.ts';
import { semverLibrary } from './semver.ts';
import { jsonPatchLibrary, stringLibrary } from './strings.ts';
import { timeLibrary } from './time.ts';
import { urlLibrary } from './url.ts';

export function byName(...libraries: (readonly Overload[])[]): ReadonlyMap<string, readonly Overload[]> {
  const functions = new Map<string, Overload[]>();
  for (const overload of libraries.flat()) {
    addToGroup(functions, overload.name, overload);
  }
  return functions;
}

export const BASE_FUNCTIONS = byName(
  operators,
  conversions,
  timeLibrary,
  listLibrary,
  stringLibrary,
  regexLibrary,
  optionalLibrary,
  urlLibrary,
  networkLibrary,
  quantityLibrary,
  semverLibrary,
  formatLibrary,
  authorizerLibrary,
);
export const MUTATION_FUNCTIONS = byName(jsonPatchLibrary);
