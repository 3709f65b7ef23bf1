// The policies of a suite: those that run, and why the others do not.
import type { TestBench } from '@usher/admission';
import type { KubeObject } from '@usher/api';
import { isError, type Configuration, type Document, type Problem, type Resource } from '@usher/manifests';
import { MISSING_GLOBAL_CONTEXT } from '../checks.ts';
import { OTHER_KINDS, refusalOf } from '../refusals.ts';
import { GROUP, type MutatingSpec, type Policy } from '../types.ts';
import type { Suite } from './format.ts';

export interface SuitePolicies {
  readonly configuration: Configuration;
  /** By the policy's name. */
  readonly notRun: ReadonlyMap<string, string>;
  readonly errors: readonly Problem[];
}

function whyNotRun({ apiVersion, kind, spec }: KubeObject, errors: readonly Problem[]): string | undefined {
  if (!/^(policies\.)?kyverno\.io\//.test(apiVersion)) return undefined;
  const isOwnException = kind === 'PolicyException' && apiVersion.startsWith(GROUP);
  if (OTHER_KINDS[kind] && !isOwnException) return `Usher does not run a ${kind}`;
  const refusal = refusalOf(kind, (spec ?? {}) as Partial<MutatingSpec>);
  return (refusal ?? errors.find(({ message }) => message === MISSING_GLOBAL_CONTEXT))?.message;
}

/** Kyverno's CLI runs a policy whatever its `evaluation` says, and one of Kubernetes' without a binding. */
function runnable(resource: Resource, all: readonly Resource[]): Resource[] {
  const { apiVersion, kind, metadata, spec } = resource as unknown as Policy;
  if (apiVersion.startsWith(GROUP) && spec.evaluation) {
    return [
      { ...resource, spec: { ...spec, evaluation: { ...spec.evaluation, admission: { enabled: true } } } } as Resource,
    ];
  }
  const binds = (each: Resource): boolean =>
    each.kind === `${kind}Binding` &&
    (each as unknown as { spec: { policyName: string } }).spec.policyName === metadata.name;
  if (!kind.endsWith('AdmissionPolicy') || all.some(binds)) return [resource];
  const binding = { policyName: metadata.name, ...(kind.startsWith('Validating') && { validationActions: ['Deny'] }) };
  return [resource, { ...resource, kind: `${kind}Binding`, spec: binding } as Resource];
}

export async function loadPolicies(suite: Suite, bench: TestBench): Promise<SuitePolicies> {
  const paths = [...suite.policies, ...suite.exceptions];
  const documents = (await Promise.all(paths.map((path) => bench.read(path)))).flat();
  const { partial, problems } = await bench.load(paths);
  const documentOf = ({ file, line }: Problem): Document | undefined =>
    documents.findLast((document) => document.locate().file === file && document.locate().line <= line);

  const notRun = new Map<string, string>();
  const errors = documents.flatMap((document) => {
    const object = document.value as unknown as Partial<KubeObject> | null;
    const own = problems.filter((problem) => isError(problem) && documentOf(problem) === document);
    const reason = object?.apiVersion && object.metadata && whyNotRun(object as KubeObject, own);
    if (reason) notRun.set(object.metadata?.name ?? '', reason);
    return reason ? [] : own;
  });
  const resources = partial.resources.flatMap((resource) => runnable(resource, partial.resources));
  return { configuration: { ...partial, resources }, notRun, errors };
}
