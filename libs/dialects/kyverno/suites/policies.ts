// The policies of a suite: those that run, and why the others do not.
import type { TestBench } from '@usher/admission';
import type { KubeObject } from '@usher/api';
import { isError, type Configuration, type Document, type Problem, type Resource } from '@usher/manifests';
import { MISSING_GLOBAL_CONTEXT } from '../checks.ts';
import { OTHER_KINDS, refusalOf } from '../refusals.ts';
import { GROUP, type MutatingSpec, type Policy } from '../types.ts';
import type { Suite } from './format.ts';
import { completed, withBindings, withParameterLists } from './native.ts';
import { readObjects } from './world.ts';

export interface SuitePolicies {
  readonly configuration: Configuration;
  readonly parameters: readonly KubeObject[];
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

/** Kyverno's CLI runs a policy whatever its `evaluation` says. */
function runnable(resource: Resource): Resource {
  const { apiVersion, spec } = resource as unknown as Policy;
  if (!apiVersion.startsWith(GROUP) || !spec.evaluation) return resource;
  return {
    ...resource,
    spec: { ...spec, evaluation: { ...spec.evaluation, admission: { enabled: true } } },
  } as Resource;
}

export async function loadPolicies(suite: Suite, bench: TestBench): Promise<SuitePolicies> {
  const paths = [...suite.policies, ...suite.exceptions];
  const documents = (await Promise.all(paths.map((path) => bench.read(path)))).flat();
  const loaded = await bench.load(paths, (document) => completed(document, bench));
  const { partial, problems } = loaded;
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
  const parameters = await readObjects(bench, suite.paramResources);
  const { resources, lists } = withParameterLists(loaded, parameters, bench);
  const configuration = { ...partial, resources: withBindings(resources).map(runnable) };
  return { configuration, parameters: [...parameters, ...lists], notRun, errors };
}
