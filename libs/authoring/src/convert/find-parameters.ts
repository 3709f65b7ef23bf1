import { compileSelector, type KubeObject } from '@usher/api';
import type { ParamRef } from '@usher/dialects/kubernetes';
import type { ParamKind } from '@usher/manifests';

export type Found = { parameters: (KubeObject | null)[] } | { refusal: string; hint?: string };

/** The objects that a binding gives its policy: one evaluation for each, or one with null without a `paramRef`. */
export function findParameters(
  type: ParamKind,
  reference: ParamRef | undefined,
  supplied: readonly KubeObject[],
): Found {
  if (!reference) return { parameters: [null] };
  const isCore = type.apiVersion === 'v1';
  if (isCore && type.kind === 'Secret')
    return { refusal: 'its parameters are Secrets, which must not be written into a manifest' };

  const { name, namespace, selector } = reference;
  const selects = compileSelector(selector);
  const named = supplied.filter(
    ({ apiVersion, kind, metadata }) =>
      apiVersion === type.apiVersion &&
      kind === type.kind &&
      (name ? metadata.name === name : selects(metadata.labels)),
  );
  if (!namespace && ((isCore && type.kind === 'ConfigMap') || named.some(({ metadata }) => metadata.namespace))) {
    return {
      refusal: `it takes a ${type.kind} from each request's own namespace`,
      hint: 'write a binding for each namespace, with paramRef.namespace and a namespaceSelector, and import those',
    };
  }
  // A file may leave the namespace to `kubectl apply --namespace`.
  const parameters = named.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
  const identities = new Set(parameters.map(({ metadata }) => metadata.name));
  if (identities.size < parameters.length) return { refusal: `its ${type.kind} is supplied twice`, hint: 'keep one' };
  if (parameters.length > 0) return { parameters };
  const wanted = name ? `${type.kind} ${JSON.stringify(name)}` : `${type.kind} that its selector matches`;
  return {
    refusal: `no ${wanted}${namespace ? ` in namespace ${JSON.stringify(namespace)}` : ''} was supplied`,
    hint: 'add the parameter objects to the input, or pass them with --cluster-objects',
  };
}
