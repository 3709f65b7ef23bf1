import type { AdmissionRequest } from '@usher/api';
import type { JsonObject } from '@usher/json';
import { afterMutation, builtInResource, select } from '@usher/objects';
import { LookupFailed, type Lookups } from './lookups.ts';

function definedVersion({ kind, resource }: AdmissionRequest, lookups: Lookups): JsonObject | undefined {
  if (builtInResource(kind.group, kind.kind)) return undefined;
  try {
    const definition = lookups.definition(resource.group, resource.resource);
    return select(definition ?? {}, 'spec.versions').find(({ name }) => name === kind.version);
  } catch (thrown) {
    // The mutation stands without the defaults, which kube-apiserver applies to the final object in any case.
    if (thrown instanceof LookupFailed) return undefined;
    throw thrown;
  }
}

/** What a hook made of `shown.object`, as kube-apiserver would hand it to the next one. May throw a Suspension. */
export function redecoded(shown: AdmissionRequest, result: JsonObject, lookups: Lookups): JsonObject {
  return shown.object ? afterMutation(shown.object, result, () => definedVersion(shown, lookups)) : result;
}
