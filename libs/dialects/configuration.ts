// What can be asked of a configuration of any dialects.
import {
  compileEngine,
  onWorkloads,
  reachOf,
  type ExceptionDefinition,
  type AdmissionEngine,
  type AdmissionOptions,
  type HookDefinition,
  type OtherRule,
} from '@usher/admission';
import type { ClusterRead } from '@usher/api';
import { formatProblem, isError, loadGroups, type Configuration, type FileGroup, type Loaded } from '@usher/manifests';
import { PLUGINS } from './kubernetes/resources.ts';
import { STORED_KINDS } from './kubernetes/kinds/all.ts';
import { followedParameterKinds } from './kubernetes/repository-parameters.ts';
import { anyStoredPolicy } from './kubernetes/policies/describe.ts';
import type { WebhookOptions } from './kubernetes/webhooks/ports.ts';
import type { WasmOptions } from './kubewarden/ports.ts';
import { DIALECTS, importDialects, sharesOf } from './shares.ts';

export type EngineOptions = AdmissionOptions & WebhookOptions & WasmOptions;

/** Rejects if a hook from a file does not compile. A stored one that does not is loaded with its `problem`. */
export async function compileAdmission(
  configuration: Configuration,
  options: EngineOptions = {},
): Promise<AdmissionEngine> {
  await importDialects(configuration);
  return compileEngine(configuration, sharesOf(configuration), options);
}

export function describeHooks(configuration: Configuration): HookDefinition[] {
  return sharesOf(configuration).flatMap(([dialect, resources]) => dialect.hooks(resources, configuration.defaults));
}

export function describeExceptions(configuration: Configuration): ExceptionDefinition[] {
  return sharesOf(configuration).flatMap(([dialect, resources]) => dialect.exceptions?.(resources) ?? []);
}

/** The requests that must reach Usher: every hook, and once more each that judges the Pods of workloads. */
export function describeCoverage(configuration: Configuration): HookDefinition[] {
  const reach = reachOf(configuration.defaults, describeExceptions(configuration));
  return describeHooks(configuration).flatMap((hook) => {
    const workloads = reach(hook);
    return workloads ? [hook, onWorkloads(hook, workloads)] : [hook];
  });
}

/** The same, and for an API tier that is not loaded a hook on everything, in each half. */
export function possibleHooks(configuration: Configuration): HookDefinition[] {
  const unknown =
    configuration.api?.state === 'unloaded' ? [anyStoredPolicy('mutate'), anyStoredPolicy('validate')] : [];
  return [...describeCoverage(configuration), ...unknown];
}

/** The kinds that a watcher follows to fill a snapshot: stored policies, and parameters. */
export function snapshotReadsOf(configuration: Configuration): { stored: ClusterRead[]; parameters: ClusterRead[] } {
  const stored = configuration.api ? STORED_KINDS.map(({ apiVersion, kind }) => ({ apiVersion, kind })) : [];
  return { stored, parameters: followedParameterKinds(configuration) };
}

export function otherRulesOf(configuration: Configuration): OtherRule[] {
  return sharesOf(configuration).flatMap(([dialect, resources]) => dialect.otherRules?.(resources) ?? []);
}

/** Each kind that some hook looks up, once. With a `service`, only for the hooks that run there. */
export function readsOf(configuration: Configuration, service?: HookDefinition['runsIn'] | 'evaluator'): ClusterRead[] {
  const reads = sharesOf(configuration).flatMap(([dialect, resources]) => {
    const own = dialect.reads?.(resources) ?? [];
    const runsThere = ({ runsIn = 'evaluator' }: { runsIn?: string }): boolean => runsIn === service;
    return !service || own.length === 0 || dialect.hooks(resources).some(runsThere) ? own : [];
  });
  return [...new Map(reads.map((read) => [`${read.apiVersion} ${read.kind} ${read.resource}`, read])).values()];
}

/** Loads YAML or JSON text as if it were the one file of `--manifests`, or of `--policies`. */
export function loadText(
  text: string | Uint8Array,
  path = 'manifests.yaml',
  holds: 'manifests' | 'repository' = 'manifests',
): Promise<Loaded> {
  const files = text.length === 0 ? [] : [{ path, bytes: Buffer.from(text) }];
  const group: FileGroup = { holds, controllers: PLUGINS, files, problems: [], paths: [path], roots: [path] };
  return loadGroups({ groups: [group], settings: { kubeConfigFiles: {} }, unreadable: false }, DIALECTS);
}

/** Rejects with the problems when the text is invalid. */
export async function configurationFromText(text: string, holds?: 'manifests' | 'repository'): Promise<Configuration> {
  const { configuration, problems } = await loadText(text, undefined, holds);
  if (!configuration) throw new Error(problems.filter(isError).map(formatProblem).join('\n'));
  return configuration;
}
