// Applies the value of a mutation's expression. Other formats have taken over Kubernetes' two patch types.
import { apiVersionOf, type Activation, type Review } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import type { Value } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import {
  applyConfiguration,
  applyPatch,
  PatchError,
  PatchTestFailed,
  type MergeOptions,
  type MergeSchema,
  type MergeSchemas,
} from '@usher/patch';
import { toConfiguration, toPatchSteps } from './patch-values.ts';

type Patched = Pick<Activation, 'object' | 'source' | 'inputs'>;

export function patchWithValue(activation: Patched, value: Value): JsonObject {
  const object = activation.object as JsonObject;
  const steps = toPatchSteps(value, () => activation.inputs());
  try {
    return applyPatch(object, steps, { fromCel: true });
  } catch (thrown) {
    if (thrown instanceof PatchTestFailed) return object;
    throw prefixed('JSON Patch', thrown);
  }
}

export function mergeValue(
  review: Review,
  activation: Patched,
  value: Value,
  schemas: MergeSchemas,
  options?: MergeOptions,
): JsonObject {
  const configuration = toConfiguration(value, () => activation.inputs());
  try {
    return applyConfiguration(
      activation.object as JsonObject,
      configuration,
      schemaOf(review, activation.source, schemas),
      options,
    );
  } catch (thrown) {
    throw prefixed('error applying patch', thrown);
  }
}

function schemaOf(review: Review, { kind, resource }: AdmissionRequest, schemas: MergeSchemas): MergeSchema {
  const builtIn = schemas.builtIn(kind);
  if (builtIn) return builtIn;
  const definition = review.lookups.definition(resource.group, resource.resource);
  const custom = definition && schemas.custom(definition, kind.version);
  if (custom) return custom;
  throw new PatchError(
    `no schema is known for ${apiVersionOf(kind)}, Kind=${kind.kind}`,
    'give Usher its CustomResourceDefinition with --kubeconfig or --cluster-objects, or use JSONPatch',
  );
}

function prefixed(prefix: string, thrown: unknown): unknown {
  return thrown instanceof PatchError ? new PatchError(`${prefix}: ${thrown.message}`, thrown.hint) : thrown;
}
