import type { KubeObject } from '@usher/api';
import type { AdmissionPolicy, AdmissionPolicyBinding } from '@usher/dialects/kubernetes';
import type { JsonObject } from '@usher/json';
import type { Document, Path, Problem, Resource } from '@usher/manifests';
import { findParameters } from './find-parameters.ts';
import { inlineParameter } from './inline-parameters.ts';
import { describeObject, mappingOf } from './objects.ts';

/** An object as it is written, without server fields, and where it came from. */
export interface Written {
  object: JsonObject;
  document: Document;
}

export interface Valid<T extends Resource = Resource> extends Written {
  resource: T;
}

const INLINED_FROM = 'usher/inlined-parameter';

export function refusal({ object, document }: Written, path: Path, reason: string, hint?: string): Problem {
  return document.problemAt(path, `${describeObject(object)} was not imported: ${reason}`, hint);
}

function rebound({ object, document }: Written, suffix: string, policyName: string): Written {
  const { paramRef, ...spec } = mappingOf(object.spec);
  const metadata = mappingOf(object.metadata);
  return {
    document,
    object: {
      ...object,
      metadata: { ...metadata, name: `${String(metadata.name)}${suffix}` },
      spec: { ...spec, policyName },
    },
  };
}

function withParameter(
  { object, document, resource }: Valid<AdmissionPolicy>,
  name: string,
  parameter: KubeObject | null,
): Written {
  const metadata = mappingOf(object.metadata);
  const origin = parameter && {
    annotations: { ...mappingOf(metadata.annotations), [INLINED_FROM]: describeObject(parameter) },
  };
  const spec = inlineParameter(mappingOf(object.spec), resource, parameter);
  return { document, object: { ...object, metadata: { ...metadata, name, ...origin }, spec } };
}

/** A policy and its bindings without parameters. A policy that is given several objects becomes one for each. */
export function importPolicy(
  policy: Valid<AdmissionPolicy>,
  bindings: Valid<AdmissionPolicyBinding>[],
  supplied: readonly KubeObject[],
  problems: Problem[],
): Written[] {
  const { metadata, spec } = policy.resource;
  // The cluster ignores the paramRef of such a binding.
  if (!spec.paramKind) return [policy, ...bindings.map((binding) => rebound(binding, '', metadata.name))];

  const uses = new Map<Written, (KubeObject | null)[]>();
  for (const binding of bindings) {
    const found = findParameters(spec.paramKind, binding.resource.spec.paramRef, supplied);
    if ('parameters' in found) uses.set(binding, found.parameters);
    else problems.push(refusal(binding, ['spec', 'paramRef'], found.refusal, found.hint));
  }
  const parameters = new Set([...uses.values()].flat());
  if (parameters.size === 0) {
    const hint = 'import it together with a binding and the parameter objects';
    problems.push(refusal(policy, ['spec', 'paramKind'], 'it takes parameters, and no binding supplies any', hint));
  }
  const numbered = (index: number, count: number): string => (count > 1 ? `-${index + 1}` : '');
  const names = new Map([...parameters].map((each, index) => [each, metadata.name + numbered(index, parameters.size)]));
  return [
    ...[...names].map(([parameter, name]) => withParameter(policy, name, parameter)),
    ...[...uses].flatMap(([binding, own]) =>
      own.map((parameter, index) => rebound(binding, numbered(index, own.length), names.get(parameter) as string)),
    ),
  ];
}

/** For a binding whose policy is not among the input, and so may be imported separately. */
export function importLoneBinding(binding: Valid<AdmissionPolicyBinding>, problems: Problem[]): Written[] {
  const { policyName, paramRef } = binding.resource.spec;
  const reason = `its policy ${JSON.stringify(policyName)} is not in the input`;
  if (paramRef) problems.push(refusal(binding, ['spec', 'policyName'], `it has parameters, and ${reason}`));
  else {
    const message = `${describeObject(binding.object)}: ${reason}`;
    const problem = binding.document.problemAt(['spec', 'policyName'], message, 'import it into the same directory');
    problems.push({ ...problem, severity: 'warning' });
  }
  return paramRef ? [] : [binding];
}
