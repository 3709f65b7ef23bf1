// Loads a configuration into the engines that serve requests, with ports that need no bus.
import { compileAdmission, type AdmissionEngine, type Authorize, type HookDescription } from '@usher/admission';
import type { Chain, ReadStored } from '@usher/authorization';
import { createWebhookCaller } from '@usher/kube';
import {
  isError,
  loadConfiguration,
  renderProblems,
  type AuthorizationPolicy,
  type Configuration,
  type Loaded,
  type Position,
  type Problem,
  type Sources,
} from '@usher/manifests';
import type { LoadedPolicies, WasmModules } from '@usher/wasm';
import type { Cluster } from './cluster.ts';

export interface PolicyFiles {
  readonly configuration: Configuration;
  readonly modules: WasmModules;
  /** Where a CEL policy, or a field of it such as `spec.validations[0].expression`, is written. */
  locate(hook: HookDescription, field?: string): Position | undefined;
}

export interface Policies extends PolicyFiles {
  readonly engine: AdmissionEngine;
  readonly cluster: Cluster;
  readonly callsWebhooks: boolean;
  close(): Promise<void>;
}

function invalid(problems: Problem[]): Error {
  return new Error(`the policies cannot be loaded\n${renderProblems(problems.filter(isError)).trimEnd()}`);
}

function locator(loaded: Loaded): PolicyFiles['locate'] {
  return ({ plugin: kind, name }, field = '') => {
    if (kind !== 'ValidatingAdmissionPolicy' && kind !== 'MutatingAdmissionPolicy') return undefined;
    const path = (field.match(/\w+/g) ?? []).map((step) => (/^\d/.test(step) ? Number(step) : step));
    return loaded.locate({ kind, metadata: { name } }, path);
  };
}

export async function readPolicies(sources: Sources): Promise<PolicyFiles> {
  const { manifests, admissionControlConfigFile, authorizationConfig } = sources;
  if (!manifests && !admissionControlConfigFile) throw new Error('give --manifests or --admission-control-config-file');
  const loaded = await loadConfiguration({ manifests, admissionControlConfigFile, authorizationConfig });
  if (!loaded.configuration) throw invalid(loaded.problems);
  if (!loaded.configuration.wasmPolicies.length)
    return { configuration: loaded.configuration, modules: new Map(), locate: locator(loaded) };

  const { createWasmLoader } = await import('@usher/wasm');
  const { configuration, modules, problems } = await createWasmLoader().resolve(loaded);
  if (!configuration) throw invalid(problems);
  return { configuration, modules, locate: locator(loaded) };
}

/** Only the local rules answer: a remote authorizer is never asked from here. */
export async function localAuthorizer(
  authorizationPolicies: AuthorizationPolicy[],
  readStored?: ReadStored,
): Promise<Chain> {
  const { compileChain } = await import('@usher/authorization');
  return compileChain({ authorizationPolicies }, { readStored });
}

async function startAuthorizer({ configuration }: PolicyFiles, { client }: Cluster): Promise<Authorize> {
  const { accessCheck } = await import('@usher/authorization');
  return accessCheck(await localAuthorizer(configuration.authorizationPolicies), client);
}

async function startWasm(
  { configuration, modules }: PolicyFiles,
  { client, objects }: Cluster,
): Promise<LoadedPolicies | undefined> {
  if (!configuration.wasmPolicies.length) return undefined;
  const { createWasmRunner, liveClusterReader, objectsClusterReader } = await import('@usher/wasm');
  const cluster = client ? liveClusterReader(client) : objectsClusterReader(objects);
  return createWasmRunner({ cluster }).load(configuration.wasmPolicies, modules);
}

export async function startPolicies(files: PolicyFiles, cluster: Cluster, callsWebhooks = false): Promise<Policies> {
  const { configuration } = files;
  const wasm = await startWasm(files, cluster);
  const webhooks = callsWebhooks ? await createWebhookCaller(configuration) : undefined;
  // Few policies ask, and the others should not wait for its code to load.
  let authorize: Promise<Authorize> | undefined;
  const engine = await compileAdmission(configuration, {
    cluster: cluster.view,
    authorize: async (spec, context) => (await (authorize ??= startAuthorizer(files, cluster)))(spec, context),
    callWasm: wasm?.call,
    callWebhook: webhooks && ((call, { signal }) => webhooks.call(call, { signal })),
  });
  const close = async (): Promise<void> => {
    wasm?.dispose();
    await webhooks?.close();
  };
  return { ...files, engine, cluster, callsWebhooks, close };
}

/** A webhook's name is unique only within its configuration. */
export function nameOf(hook: HookDescription | undefined): string {
  if (!hook) return 'usher';
  return hook.configuration ? `${hook.configuration}/${hook.name}` : hook.name;
}

/** What had to be assumed for lack of a cluster. Ask once everything is judged. */
export function assumptions({ engine: { hooks }, cluster }: Policies): string[] {
  const names = (wanted: (hook: HookDescription) => boolean): string => hooks.filter(wanted).map(nameOf).join(', ');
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
    notes.push(`only AuthorizationPolicies answer the authorizer of ${askers}: see --kubeconfig`);
  return notes;
}
