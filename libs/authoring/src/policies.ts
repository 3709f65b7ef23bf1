// Loads a configuration into the engines that serve requests, with ports that need no bus.
import {
  answeringOutside,
  fullName,
  type AdmissionEngine,
  type Authorize,
  type HookDescription,
  type OutsidePort,
  type Violation,
} from '@usher/admission';
import type { Chain, ReadStored } from '@usher/authorization';
import { compileAdmission } from '@usher/dialects';
import { missingParameters, webhookTargets } from '@usher/dialects/kubernetes';
import { wasmPoliciesOf, type WasmModules } from '@usher/dialects/kubewarden';
import { authorizationPoliciesOf } from '@usher/dialects/usher';
import { createWebhookCaller } from '@usher/kube';
import { isError, type Configuration, type Loaded, type Position, type Problem } from '@usher/manifests';
import { loadConfiguration, renderProblems, type Sources } from '@usher/sources';
import type { LoadedPolicies, ModuleSettings } from '@usher/wasm';
import type { Cluster } from './cluster.ts';
import { openOutside, type OutsideFlags } from './outside.ts';
import { withParameters } from './parameters.ts';

export interface PolicyFiles {
  readonly configuration: Configuration;
  readonly modules: WasmModules;
  /** The time to judge at, when it is not the present. */
  readonly now?: number | undefined;
  /** Without one, a hook that would ask a registry, DNS or a server is left out. */
  readonly outside?: OutsidePort | undefined;
  /** Where a hook's policy, or a field of it such as `spec.validations[0].expression`, is written. */
  locate(hook: HookDescription, field?: string, origin?: Violation['origin']): Position | undefined;
}

export interface Policies extends PolicyFiles {
  readonly engine: AdmissionEngine;
  readonly cluster: Cluster;
  readonly callsWebhooks: boolean;
  /** Whether any hook is a mutating one. */
  readonly mutates: boolean;
  close(): Promise<void>;
}

function invalid(problems: Problem[]): Error {
  return new Error(`the policies cannot be loaded\n${renderProblems(problems.filter(isError)).trimEnd()}`);
}

export function locator(loaded: Loaded): PolicyFiles['locate'] {
  const found = new WeakMap<HookDescription, Map<string, Position | undefined>>();
  return (hook, field = '', origin) => {
    if (origin) return loaded.locate(origin.source, origin.path, origin.offset);
    if (!found.has(hook)) found.set(hook, new Map());
    const fields = found.get(hook)!;
    if (!fields.has(field)) {
      const path = (field.match(/\w+/g) ?? []).map((step) => (/^\d/.test(step) ? Number(step) : step));
      fields.set(field, loaded.locate(hook.source, path));
    }
    return fields.get(field);
  };
}

export type PolicySources = Sources & OutsideFlags & ModuleSettings;

export async function readPolicies(sources: PolicySources): Promise<PolicyFiles> {
  const { manifests, policies, admissionControlConfigFile, now } = sources;
  if (!manifests && !policies && !admissionControlConfigFile)
    throw new Error('give --policies, --manifests or --admission-control-config-file');
  const loaded = await loadConfiguration(sources);
  if (!loaded.configuration) throw invalid(loaded.problems);
  const outside = await openOutside(sources, loaded.configuration);
  if (!wasmPoliciesOf(loaded.configuration).length)
    return { configuration: loaded.configuration, modules: new Map(), now, outside, locate: locator(loaded) };

  const { createWasmLoader } = await import('@usher/wasm');
  const { configuration, modules, problems } = await createWasmLoader(sources).resolve(loaded);
  if (!configuration) throw invalid(problems);
  return { configuration, modules, now, outside, locate: locator(loaded) };
}

/** Only the local rules answer: a remote authorizer is never asked from here. */
export async function localAuthorizer(
  authorizationPolicies: ReturnType<typeof authorizationPoliciesOf>,
  readStored?: ReadStored,
): Promise<Chain> {
  const { compileChain } = await import('@usher/authorization');
  return compileChain({ authorizationPolicies }, { readStored });
}

async function startAuthorizer({ configuration }: PolicyFiles, { client }: Cluster): Promise<Authorize> {
  const { accessCheck } = await import('@usher/authorization');
  return accessCheck(await localAuthorizer(authorizationPoliciesOf(configuration)), client);
}

async function startWasm(
  { configuration, modules }: PolicyFiles,
  { client, inventory }: Cluster,
): Promise<LoadedPolicies | undefined> {
  if (!wasmPoliciesOf(configuration).length) return undefined;
  const { createWasmRunner, clusterReader } = await import('@usher/wasm');
  const cluster = clusterReader(inventory, client);
  return createWasmRunner({ cluster }).load(wasmPoliciesOf(configuration), modules);
}

export async function startPolicies(files: PolicyFiles, given: Cluster, callsWebhooks = false): Promise<Policies> {
  const cluster = files.configuration.objects ? given.including(files.configuration.objects) : given;
  const configuration = await withParameters(files.configuration, cluster.stored, cluster.client);
  const wasm = await startWasm(files, cluster);
  const webhooks = callsWebhooks ? await createWebhookCaller(webhookTargets(configuration)) : undefined;
  // Few policies ask, and the others should not wait for its code to load.
  let authorize: Promise<Authorize> | undefined;
  const engine = await compileAdmission(configuration, {
    cluster: cluster.view,
    inventory: cluster.inventory,
    authorize: async (spec, context) => (await (authorize ??= startAuthorizer(files, cluster)))(spec, context),
    answerers: [answeringOutside(files.outside ?? (() => undefined))],
    clock: () => files.now ?? Date.now(),
    callWasm: wasm?.call,
    callWebhook: webhooks && ((call, { signal }) => webhooks.call(call, { signal })),
  });
  const close = async (): Promise<void> => {
    wasm?.dispose();
    await webhooks?.close();
  };
  const mutates = engine.hooks.some(({ phase }) => phase === 'mutate');
  return { ...files, configuration, engine, cluster, callsWebhooks, mutates, close };
}

/** What had to be assumed for lack of a cluster. Ask once everything is judged. */
export function assumptions({ engine: { hooks }, cluster, configuration }: Policies): string[] {
  const names = (wanted: (hook: HookDescription) => boolean): string => hooks.filter(wanted).map(fullName).join(', ');
  const notes = [...cluster.guesses].map(
    ([type, { resource, namespaced }]) =>
      `${type} is taken to be the ${namespaced ? 'namespaced' : 'cluster-scoped'} resource ${resource}: ` +
      'give its CustomResourceDefinition with --cluster-objects to be sure',
  );
  const readers = names((hook) => hook.readsNamespace);
  if (readers && cluster.unknownNamespaces.size) {
    const namespaces = [...cluster.unknownNamespaces];
    const listed = namespaces.slice(0, 5).join(', ') + (namespaces.length > 5 ? ' and others' : '');
    notes.push(`only the name is known of namespace ${listed}, which matters to ${readers}: see --cluster-objects`);
  }
  const askers = names((hook) => hook.usesAuthorizer);
  if (askers && !cluster.client)
    notes.push(`only authorization policies answer the authorizer of ${askers}: see --kubeconfig`);
  return cluster.client ? notes : [...notes, ...missingParameters(configuration)];
}
