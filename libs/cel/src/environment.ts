import { BASE_FUNCTIONS, byName, MUTATION_FUNCTIONS } from './library/index.ts';
import type { Overload } from './library/overload.ts';
import type { LibraryMacro } from './syntax/macros.ts';
import type { Type } from './types.ts';

/** An addition to kube-apiserver's language. `extending.ts` has the parts to write one with. */
export interface Library {
  /** One that has the name of a known function is a further overload of it. */
  readonly functions?: readonly Overload[];
  readonly macros?: readonly LibraryMacro[];
  /** The types that an expression may name, as in `type(x) == acme.Ticket`. */
  readonly types?: readonly Type[];
}

export interface EnvironmentOptions {
  /** A name may hold dots, as `authorizer.requestResource` does. */
  readonly variables: Readonly<Record<string, Type>>;
  /** Allows `Object{…}`, `Object.spec{…}`, `JSONPatch{…}` and `jsonpatch.escapeKey`, for mutating policies. */
  readonly objectLiterals?: boolean;
  /** Pass the same array each time: its tables are built once. */
  readonly libraries?: readonly Library[];
}

interface Vocabulary {
  readonly functions: ReadonlyMap<string, readonly Overload[]>;
  readonly macros: readonly LibraryMacro[];
  readonly types: ReadonlyMap<string, Type>;
}

export interface Environment {
  readonly variables: ReadonlyMap<string, Type>;
  readonly objectLiterals: boolean;
  readonly vocabulary: Vocabulary;
}

const BASE: Vocabulary = { functions: BASE_FUNCTIONS, macros: [], types: new Map() };
const vocabularies = new WeakMap<readonly Library[], Vocabulary>();

function vocabularyOf(libraries: readonly Library[]): Vocabulary {
  const vocabulary = vocabularies.get(libraries) ?? {
    functions: byName(...BASE_FUNCTIONS.values(), ...libraries.map(({ functions = [] }) => functions)),
    macros: libraries.flatMap(({ macros = [] }) => macros),
    types: new Map(libraries.flatMap(({ types = [] }) => types.map((type) => [type.name, type] as const))),
  };
  vocabularies.set(libraries, vocabulary);
  return vocabulary;
}

/** Cheap enough to call once per expression: the function libraries are shared. */
export function createEnvironment({ variables, objectLiterals = false, libraries }: EnvironmentOptions): Environment {
  const vocabulary = libraries ? vocabularyOf(libraries) : BASE;
  return { variables: new Map(Object.entries(variables)), objectLiterals, vocabulary };
}

export function overloadsOf(
  { vocabulary, objectLiterals }: Environment,
  name: string,
): readonly Overload[] | undefined {
  return vocabulary.functions.get(name) ?? (objectLiterals ? MUTATION_FUNCTIONS.get(name) : undefined);
}
