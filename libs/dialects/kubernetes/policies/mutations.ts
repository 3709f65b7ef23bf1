import {
  COST_BUDGET,
  OUT_OF_BUDGET,
  redecoded,
  VIEWS,
  type Expression,
  type Review,
  type Scope,
} from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { isError } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import { findWrongType, PatchError, type MergeSchemas } from '@usher/patch';
import type { MutatingAdmissionPolicy } from '../resources.ts';
import type { PolicyBody } from './compile.ts';
import { mergeValue, patchWithValue } from './patching.ts';

export interface CompiledMutation {
  readonly expression: Expression;
  readonly field: string;
  readonly isPatch: boolean;
  readonly schemas: MergeSchemas;
}

export interface MutatingBody extends PolicyBody {
  readonly mutations: readonly CompiledMutation[];
}

/** A patch made an object that kube-apiserver could not decode. Upstream's failurePolicy does not soften that. */
export class UndecodableObject extends Error {}

export function compileMutatingBody(
  { spec }: MutatingAdmissionPolicy,
  scope: Scope,
  schemas: MergeSchemas,
): MutatingBody {
  const mutations = spec.mutations.map((mutation, index): CompiledMutation => {
    const isPatch = mutation.patchType === 'JSONPatch';
    const role = isPatch ? 'jsonPatch' : 'applyConfiguration';
    const { expression } = isPatch ? mutation.jsonPatch : mutation.applyConfiguration;
    const field = `spec.mutations[${index}].${role}.expression`;
    return { expression: scope.compile(role, expression), field, isPatch, schemas };
  });
  return {
    mutations,
    expressions: mutations.map(({ expression }) => expression),
    description: {},
  };
}

/** The request's object after one mutation. Throws a PatchError in upstream's words, or what a lookup throws. */
export function applyMutation(
  review: Review,
  scope: Scope,
  { expression, isPatch, schemas }: CompiledMutation,
  request: AdmissionRequest,
  params: JsonObject | null,
): JsonObject {
  if (expression.problem) throw new PatchError(expression.problem);
  const activation = review.activationFor(request);
  activation.beginFrame(scope, VIEWS.mutation, params, COST_BUDGET);
  const value = activation.evaluate(expression);
  if (activation.remaining < 0) throw new PatchError(OUT_OF_BUDGET);
  if (isError(value)) throw new PatchError(value.message);
  const mutated = isPatch
    ? checked(patchWithValue(activation, value), request, schemas)
    : mergeValue(review, activation, value, schemas);
  return redecoded(request, mutated, review.lookups);
}

function checked(patched: JsonObject, { object, kind }: AdmissionRequest, schemas: MergeSchemas): JsonObject {
  const schema = schemas.builtIn(kind);
  const problem =
    object?.kind && !patched.kind ? 'kind is missing' : schema && object && findWrongType(object, patched, schema);
  if (problem) throw new UndecodableObject(`the patched object is not a valid ${kind.kind}: ${problem}`);
  return patched;
}
