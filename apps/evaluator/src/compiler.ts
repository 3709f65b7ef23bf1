import { answeringOutside, type AdmissionEngine, type AdmissionOptions } from '@usher/admission';
import { compileAdmission, describeExceptions, readsOf } from '@usher/dialects';
import { authorizationOf } from '@usher/dialects/usher';
import { outsidePort, wasmPort, type Compiler } from '@usher/fleet';
import { isNamespace } from '@usher/manifests';
import { stringifyJson } from '@usher/json';
import type { ClusterAccess, ServiceContext } from '@usher/service';
import { Option, type Command } from 'commander';
import { authorizationCompiler, type Authorization } from './authorization/index.ts';
import { reportHealth } from './health.ts';
import { trackActivity } from './metrics/activity.ts';
import { trackExceptions } from './metrics/exceptions.ts';
import { policyObserver } from './metrics/policies.ts';
import { seriesPruner } from './metrics/retired.ts';
import { trackSwaps } from './metrics/swaps.ts';
import { webhookObserver } from './metrics/webhooks.ts';
import { wasmObserver } from './ports/wasm.ts';
import { webhookPort } from './ports/webhook.ts';
import { compileQuietly, type QuietEngines } from './shadow/quiet.ts';

/** What an evaluator makes of one snapshot. */
export interface Engines {
  readonly admission: AdmissionEngine;
  readonly authorization: Authorization;
  /** Equal for two versions with the same local authorization rules. */
  readonly accessRules: string;
  compileQuietly(side: 'live' | 'candidate'): Promise<QuietEngines>;
  /** Whether a Wasm policy declares that it looks Secrets up. */
  readonly guestsReadSecrets: boolean;
  /** Lets go of the kinds that its hooks look up. */
  release(): void;
}

export interface CompilerOptions {
  unloadedApiPolicies?: AdmissionOptions['unloadedApiTier'];
}

export function compilerFlags(command: Command): void {
  const description = "with --api-policies, what a request gets until the cluster's policies have loaded";
  const option = new Option('--unloaded-api-policies <policy>', description);
  command.addOption(option.choices(['Fail', 'Ignore']).default('Fail'));
}

export async function createCompiler(
  context: ServiceContext,
  cluster: ClusterAccess,
  options: CompilerOptions,
): Promise<Compiler<Engines>> {
  const { bus, log, registry } = context;
  const activity = trackActivity();
  const exceptions = trackExceptions(registry);
  const observer = { ...policyObserver(registry), activity: activity.of, exception: exceptions.used };
  const observeWebhook = webhookObserver(registry, log);
  const observeWasm = wasmObserver(registry, log);
  const view = cluster.view();
  const pruneSeries = seriesPruner(registry);
  const swapTo = trackSwaps();
  const compileAuthorization = await authorizationCompiler(context, cluster.client);

  const reading = {
    cluster: view,
    inventory: cluster.inventory,
    clock: Date.now,
    eager: true,
    unloadedApiTier: options.unloadedApiPolicies,
  };

  return {
    async compile(snapshot) {
      const { configuration, version } = snapshot;
      const authorization = await compileAuthorization(authorizationOf(configuration), version);
      const admission = await compileAdmission(configuration, {
        ...reading,
        authorize: authorization.authorize,
        answerers: [answeringOutside(outsidePort(bus, version))],
        callWebhook: webhookPort(bus, version),
        callWasm: wasmPort(bus, version),
        observer,
        observeWebhook,
        observeWasm,
      });
      return {
        admission,
        guestsReadSecrets: readsOf(configuration, 'sandbox').some(({ kind }) => kind === 'Secret'),
        authorization,
        accessRules: stringifyJson(authorizationOf(configuration).authorizationPolicies),
        compileQuietly: (side) => compileQuietly(bus, cluster.client, snapshot, reading, side),
        release: await cluster.hold(readsOf(configuration, 'evaluator')),
      };
    },
    dispose: ({ release }) => release(),
    activated({ admission: { hooks } }, { configuration }) {
      const swap = swapTo(hooks);
      activity.keep(swap);
      exceptions.keep(describeExceptions(configuration));
      void pruneSeries(swap);
      reportHealth(context.health, hooks, configuration, options.unloadedApiPolicies);
      for (const { name, readsNamespace } of cluster.knowsNamespaces || configuration.objects?.some(isNamespace)
        ? []
        : hooks) {
        if (!readsNamespace) continue;
        log.warn(
          { hook: name },
          'with no --kubeconfig, --in-cluster or --cluster-objects, a namespace has only its name label',
        );
      }
    },
    details: () => ({ hooks: activity.report(), exceptions: exceptions.uses() }),
  };
}
