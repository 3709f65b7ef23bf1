// What would go wrong if a repository's parameters were applied to a cluster.
import type { KubeObject } from '@usher/api';
import { didYouMean, quote, type CheckContext, type Problem, type Resource } from '@usher/manifests';
import { BUILT_IN_RESOURCES } from '@usher/objects';
import { demandsOf, type Demand } from './parameter-demands.ts';
import { DEFAULT_NAMESPACE, faultsOfParameters } from './repository-parameters.ts';
import { ofKind } from './resources.ts';

/** No definition can add a kind to the core group. */
function* checkCoreKinds(resources: readonly Resource[], context: CheckContext): Iterable<Problem> {
  const kinds = BUILT_IN_RESOURCES.filter(({ group }) => group === '').map(({ kind }) => kind);
  for (const policy of [
    ...ofKind(resources, 'ValidatingAdmissionPolicy'),
    ...ofKind(resources, 'MutatingAdmissionPolicy'),
  ]) {
    const { paramKind } = policy.spec;
    if (paramKind?.apiVersion !== 'v1' || kinds.includes(paramKind.kind)) continue;
    const message = `v1 has no kind ${quote(paramKind.kind)}, so this policy cannot run`;
    yield context.warning(policy, ['spec', 'paramKind', 'kind'], message, didYouMean(paramKind.kind, kinds));
  }
}

/** A namespace that Kustomize or `kubectl --namespace` would add is not in the file. */
function* checkNamespace(object: KubeObject, { references }: Demand, context: CheckContext): Iterable<Problem> {
  if (object.metadata.namespace) return;
  const wanted = references.filter(({ name }) => !name || name === object.metadata.name);
  const [{ namespace } = {}] = wanted;
  if (!namespace || wanted.some((each) => (each.namespace ?? DEFAULT_NAMESPACE) === DEFAULT_NAMESPACE)) return;
  const message = `without a namespace this parameter is in "${DEFAULT_NAMESPACE}", but its binding looks in ${quote(namespace)}`;
  yield context.warning(object, ['metadata', 'name'], message, 'add metadata.namespace');
}

export function* checkParameters(resources: readonly Resource[], context: CheckContext): Iterable<Problem> {
  if (context.tier !== 'repository') return;
  const valid = resources.filter(context.isValid);
  yield* checkCoreKinds(valid, context);
  for (const demand of demandsOf(valid).values()) {
    for (const [object, faults] of faultsOfParameters(demand, context.objects as KubeObject[])) {
      yield* checkNamespace(object, demand, context);
      for (const fault of faults) {
        if ('expected' in fault) yield context.error(object, fault.path, `must be ${fault.expected}`);
        else {
          const hint = didYouMean(String(fault.path.at(-1)), fault.known);
          yield context.warning(object, fault.path, 'its kind has no such field, so no policy sees it', hint);
        }
      }
    }
  }
}
