import { compileSelector, type KubeObject } from '@usher/api';
import type { JsonObject } from '@usher/json';
import type { Parameters, ParamKind } from '@usher/manifests';
import { NO_SECRETS } from '../kinds/policies.ts';
import type { ParamRef } from '../resources.ts';

/** The values of `params` for a request in a namespace, or why there are none. The policy runs once for each. */
export type ParameterSource = (namespace: string | undefined) => readonly (JsonObject | null)[] | string;

export type KnownParameters = Extract<Parameters, { objects: unknown }>;

const ONLY_NULL = [null];
export const withoutParameters: ParameterSource = () => ONLY_NULL;

/** The objects of a kind, or why the policy cannot have them. */
export function parametersOf({ apiVersion, kind }: ParamKind, all: readonly Parameters[]): KnownParameters | string {
  if (apiVersion === 'v1' && kind === 'Secret') return NO_SECRETS;
  const found = all.find((each) => each.apiVersion === apiVersion && each.kind === kind);
  if (found) return 'error' in found ? found.error : found;
  return `failed to find resource referenced by paramKind: '${apiVersion.includes('/') ? '' : '/'}${apiVersion}, Kind=${kind}'`;
}

/** Parameters are part of the configuration, so names and selectors are resolved here, once. */
export function compileParameters(known: KnownParameters | undefined, ref: ParamRef | undefined): ParameterSource {
  if (!known || !ref) return withoutParameters;
  const problem = problemOf(known, ref);
  if (problem) return () => problem;
  const { incomplete } = known;
  if (incomplete && ref.selector) return () => incomplete;

  const selects = compileSelector(ref.selector);
  const byNamespace = new Map<string, KubeObject[]>();
  for (const object of known.objects) {
    const { name, namespace = '', labels } = object.metadata;
    if (ref.name ? name !== ref.name : !selects(labels)) continue;
    const found = byNamespace.get(namespace);
    if (found) found.push(object);
    else byNamespace.set(namespace, [object]);
  }

  const notFound =
    ref.parameterNotFoundAction === 'Allow'
      ? []
      : 'no params found for policy binding with `Deny` parameterNotFoundAction';
  return (requestNamespace) => {
    const namespace = known.namespaced ? ref.namespace || requestNamespace : '';
    if (known.namespaced && !namespace) {
      return 'cannot use namespaced paramRef in policy binding that matches cluster-scoped resources';
    }
    return byNamespace.get(namespace ?? '') ?? incomplete ?? notFound;
  };
}

function problemOf({ namespaced }: KnownParameters, { name, namespace, selector }: ParamRef): string | undefined {
  if (namespace && !namespaced) return 'paramRef.namespace must not be provided for a cluster-scoped `paramKind`';
  if (name && selector) return 'paramRef.name and paramRef.selector are mutually exclusive';
  return name || selector ? undefined : 'one of name or selector must be provided';
}
