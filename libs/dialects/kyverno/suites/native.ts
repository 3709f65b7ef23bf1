// Kubernetes' own policies as Kyverno's CLI runs them: unchecked, and with parameters of its own kind. A suite gets the
// CLI's result, and a warning wherever a cluster would not give it.
import type { TestBench } from '@usher/admission';
import { compileSelector, type KubeObject, type LabelSelector } from '@usher/api';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { createDocument, type Document, type ParamKind, type Path, type Resource } from '@usher/manifests';
import type { Loaded } from '@usher/manifests';

const GROUP = 'admissionregistration.k8s.io/';

interface Native extends Resource {
  spec: {
    policyName?: string;
    paramKind?: ParamKind;
    paramRef?: { name?: string; namespace?: string; selector?: LabelSelector };
  };
}

/** The fields that kube-apiserver requires and the CLI does not, with values that let each case be judged. */
function* unreadFields(kind: string, spec: JsonObject): Iterable<[owner: Json | undefined, Path, Json]> {
  const { paramRef, matchConstraints } = spec;
  if (kind.endsWith('Binding')) {
    if (kind.startsWith('Validating')) yield [spec, ['validationActions'], ['Deny']];
    yield [paramRef, ['paramRef', 'parameterNotFoundAction'], 'Deny'];
    return;
  }
  if (kind.startsWith('Mutating')) yield [spec, ['reinvocationPolicy'], 'Never'];
  const rules = isJsonObject(matchConstraints) && matchConstraints.resourceRules;
  for (const [index, rule] of Array.isArray(rules) ? rules.entries() : []) {
    yield [rule, ['matchConstraints', 'resourceRules', index, 'operations'], ['*']];
  }
}

export function completed(document: Document, bench: TestBench): Document {
  const { value } = document;
  if (!isJsonObject(value) || !isJsonObject(value.spec) || !String(value.apiVersion).startsWith(GROUP)) return document;
  const spec = structuredClone(value.spec);
  for (const [owner, path, assumed] of unreadFields(String(value.kind), spec)) {
    const key = String(path.at(-1));
    if (!isJsonObject(owner) || owner[key] != null) continue;
    owner[key] = assumed;
    const message = "Kyverno's CLI runs it without this field, but kube-apiserver and usher serve refuse it";
    const hint = `the suite takes it as ${JSON.stringify(assumed)}`;
    bench.report({ ...document.problemAt(['spec', ...path], message, hint), severity: 'warning' });
  }
  return createDocument({ ...value, spec }, document.locate);
}

/** The CLI runs a policy that has no binding. */
export function withBindings(resources: readonly Resource[]): Resource[] {
  const bound = new Set((resources as Native[]).map(({ kind, spec }) => `${kind} ${spec?.policyName}`));
  return resources.flatMap((resource) => {
    const { kind, metadata } = resource;
    if (!kind.endsWith('AdmissionPolicy') || bound.has(`${kind}Binding ${metadata.name}`)) return [resource];
    const spec = { policyName: metadata.name, ...(kind.startsWith('Validating') && { validationActions: ['Deny'] }) };
    return [resource, { ...resource, kind: `${kind}Binding`, spec } as Resource];
  });
}

export interface Parameterized {
  readonly resources: Resource[];
  /** Each holds, as its `items`, what one selector finds. */
  readonly lists: KubeObject[];
}

/** Of a real kind, `items` would be pruned. */
const FOUND: ParamKind = { apiVersion: 'cli.kyverno.io/v1alpha1', kind: 'FoundParameters' };

/** The CLI gives all that a selector finds as one list. A policy that counts on that gets one, by name. */
export function withParameterLists(
  { partial, problemAt }: Loaded,
  parameters: readonly KubeObject[],
  bench: TestBench,
): Parameterized {
  const lists: KubeObject[] = [];
  const changed = new Map<Resource, Native>();
  const all = partial.resources as Native[];
  for (const policy of all) {
    if (!policy.spec?.paramKind || !/\bparams\.\??items\b/.test(JSON.stringify(policy.spec))) continue;
    const isOwn = ({ kind, spec }: Native): boolean =>
      kind === `${policy.kind}Binding` && spec.policyName === policy.metadata.name;
    const bindings = all.filter(isOwn);
    if (!bindings.every(({ spec }) => spec.paramRef?.selector)) continue;
    for (const binding of bindings) {
      const message = "only Kyverno's CLI has params.items: a cluster runs the policy once for each object found";
      bench.report(problemAt(binding, ['spec', 'paramRef', 'selector'], message, 'warning'));
      const { selector, ...paramRef } = binding.spec.paramRef ?? {};
      const selects = compileSelector(selector);
      const metadata = { name: `list-${lists.length}`, namespace: paramRef.namespace };
      lists.push({
        ...FOUND,
        metadata,
        items: parameters.filter((each) => selects(each.metadata.labels)),
      } as KubeObject);
      changed.set(binding, { ...binding, spec: { ...binding.spec, paramRef: { ...paramRef, name: metadata.name } } });
      changed.set(policy, { ...policy, spec: { ...policy.spec, paramKind: FOUND } });
    }
  }
  return { resources: all.map((each) => changed.get(each) ?? each), lists };
}
