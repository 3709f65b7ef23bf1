import type { Type } from './types.ts';

export interface EnvironmentOptions {
  /** A name may hold dots, as `authorizer.requestResource` does. */
  readonly variables: Readonly<Record<string, Type>>;
  /** Allows `Object{…}`, `Object.spec{…}`, `JSONPatch{…}` and `jsonpatch.escapeKey`, for mutating policies. */
  readonly objectLiterals?: boolean;
}

export interface Environment {
  readonly variables: ReadonlyMap<string, Type>;
  readonly objectLiterals: boolean;
}

/** Cheap enough to call once per expression: the function libraries are shared. */
export function createEnvironment(options: EnvironmentOptions): Environment {
  return { variables: new Map(Object.entries(options.variables)), objectLiterals: options.objectLiterals ?? false };
}
