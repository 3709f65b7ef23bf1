import { createEnvironment, types, type Environment, type Type } from '@usher/cel';
import { admissionRequestType, namespaceType, subjectAccessReviewType } from './variable-types.ts';

export interface AdmissionScope {
  /** Whether the policy has a `paramKind`. */
  params?: boolean;
  /** The types of the fields of `variables`. Without it, `variables` is not declared. */
  variables?: Readonly<Record<string, Type>>;
}

export interface AdmissionEnvironmentOptions extends AdmissionScope {
  /** True by default. A `messageExpression` has none. */
  authorizer?: boolean;
  /** `Object{}` and `JSONPatch{}`, for mutations. */
  objectLiterals?: boolean;
}

export function admissionEnvironment(options: AdmissionEnvironmentOptions = {}): Environment {
  const { params, variables, authorizer = true, objectLiterals } = options;
  return createEnvironment({
    objectLiterals,
    variables: {
      object: types.dyn,
      oldObject: types.dyn,
      request: admissionRequestType,
      namespaceObject: namespaceType,
      ...(params && { params: types.dyn }),
      ...(variables && { variables: types.object('kubernetes.variables', variables) }),
      ...(authorizer && { authorizer: types.authorizer, 'authorizer.requestResource': types.resourceCheck }),
    },
  });
}

/** `oldObject` is for local rules; a webhook authorizer's conditions have only `request`. */
export function authorizationEnvironment({ oldObject = false } = {}): Environment {
  return createEnvironment({
    variables: { request: subjectAccessReviewType, ...(oldObject && { oldObject: types.dyn }) },
  });
}

/** The type with which later expressions see a variable: upstream keeps scalars, lists and maps, and no other. */
export function variableType(result: Type | undefined): Type {
  if (!result) return types.dyn;
  const [first, second] = result.parameters;
  if (result.kind === 'list') return types.list(variableType(first));
  if (result.kind === 'map') return types.map(variableType(first), variableType(second));
  const isTime = result.name === types.timestamp.name || result.name === types.duration.name;
  return result.kind === 'primitive' || result.kind === 'null' || isTime ? result : types.dyn;
}
