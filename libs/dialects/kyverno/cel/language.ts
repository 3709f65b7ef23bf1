import { compile, createEnvironment, typeName, types, type Compilation, type Library, type Type } from '@usher/cel';
import { admissionRequestType, namespaceType } from '@usher/manifests';
import { IMAGE_VARIABLES, verifyLibrary } from '../images/library.ts';
import { isImageKind } from '../images/types.ts';
import { CLIENT_TYPES, outsideLibrary } from './outside.ts';
import { PURE_LIBRARIES } from './pure.ts';
import { NOW } from './time.ts';

/** The CEL of one kind of policy. */
export interface Language {
  readonly libraries: readonly Library[];
  readonly variables: Readonly<Record<string, Type>>;
  readonly objectLiterals: boolean;
}

const { dyn, list, object, string, timestamp } = types;

const VARIABLES = {
  object: dyn,
  oldObject: dyn,
  request: object(admissionRequestType.name, {
    ...admissionRequestType.fields,
    uid: string,
    object: dyn,
    oldObject: dyn,
  }),
  namespaceObject: namespaceType,
  exceptions: object('libs.Exception', { allowedImages: list(string), allowedValues: list(string) }),
  [NOW]: timestamp,
  ...CLIENT_TYPES,
};

const CLUSTER_LIBRARIES = [...PURE_LIBRARIES, outsideLibrary(false)];
const NAMESPACED_LIBRARIES = [...PURE_LIBRARIES, outsideLibrary(true)];

const CLUSTER_IMAGE_LIBRARIES = [...CLUSTER_LIBRARIES, verifyLibrary];
const NAMESPACED_IMAGE_LIBRARIES = [...NAMESPACED_LIBRARIES, verifyLibrary];

export const isNamespaced = (kind: string): boolean => kind.startsWith('Namespaced');
export const isMutating = (kind: string): boolean => kind.endsWith('MutatingPolicy');

export function languageOf(kind: string): Language {
  if (isImageKind(kind)) {
    const libraries = isNamespaced(kind) ? NAMESPACED_IMAGE_LIBRARIES : CLUSTER_IMAGE_LIBRARIES;
    return { libraries, variables: { ...VARIABLES, ...IMAGE_VARIABLES }, objectLiterals: false };
  }
  const libraries = isNamespaced(kind) ? NAMESPACED_LIBRARIES : CLUSTER_LIBRARIES;
  return { libraries, variables: VARIABLES, objectLiterals: isMutating(kind) };
}

/** `results` names the types that it may have. `variables` has the types of those that it can read. */
export function compileIn(
  language: Language,
  source: string,
  variables: Readonly<Record<string, Type>>,
  results?: readonly string[],
): Compilation {
  const declared = { ...language.variables, variables: object('kyverno.variables', variables) };
  const compilation = compile(createEnvironment({ ...language, variables: declared }), source);
  const result = compilation.program && typeName(compilation.program.resultType);
  if (!result || !results || results.includes(result)) return compilation;
  const message = `must evaluate to ${results.join(' or ')} but got ${result}`;
  return { issues: [{ offset: 0, line: 1, column: 1, message }], message };
}
