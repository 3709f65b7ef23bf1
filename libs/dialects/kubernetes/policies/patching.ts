// Applies the value of a mutation's expression. Other formats have taken over Kubernetes' two patch types.
import { apiVersionOf, OPEN_API_TOPIC, type Activation, type Review } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import type { Value } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import {
  applyConfiguration,
  applyPatch,
  PatchError,
  PatchTestFailed,
  SchemaMismatch,
  type MergeOptions,
  type MergeSchema,
  type MergeSchemas,
} from '@usher/patch';
import { toConfiguration, toPatchSteps } from './patch-values.ts';

const COMMON_FIELDS = ['apiVersion', 'kind', 'metadata'];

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
  const { source } = activation;
  const apply = (schema: MergeSchema): JsonObject =>
    applyConfiguration(activation.object as JsonObject, configuration, schema, options);
  try {
    const builtIn = schemas.builtIn(source.kind);
    if (!builtIn) return apply(schemaOfOther(review, source, configuration, schemas));
    try {
      return apply(builtIn);
    } catch (thrown) {
      // The field may be newer than Usher.
      const served = thrown instanceof SchemaMismatch && servedSchema(review, source, schemas);
      if (!served) throw thrown;
      return apply(served);
    }
  } catch (thrown) {
    throw prefixed('error applying patch', thrown);
  }
}

function servedSchema(review: Review, { kind }: AdmissionRequest, schemas: MergeSchemas): MergeSchema | undefined {
  const definitions = review.lookups.ask(OPEN_API_TOPIC, kind);
  return definitions && schemas.served(definitions, kind);
}

function schemaOfOther(
  review: Review,
  request: AdmissionRequest,
  configuration: JsonObject,
  schemas: MergeSchemas,
): MergeSchema {
  const { kind, resource } = request;
  if (Object.keys(configuration).every((key) => COMMON_FIELDS.includes(key))) return schemas.metadataOnly;
  const definition = review.lookups.definition(resource.group, resource.resource);
  const schema = definition ? schemas.custom(definition, kind.version) : servedSchema(review, request, schemas);
  if (schema) return schema;
  throw new PatchError(
    `no schema is known for ${apiVersionOf(kind)}, Kind=${kind.kind}`,
    'give Usher its CustomResourceDefinition with --kubeconfig or --cluster-objects, or use JSONPatch',
  );
}

function prefixed(prefix: string, thrown: unknown): unknown {
  return thrown instanceof PatchError ? new PatchError(`${prefix}: ${thrown.message}`, thrown.hint) : thrown;
}
