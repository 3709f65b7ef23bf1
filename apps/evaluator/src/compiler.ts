import { compileAdmission, type AdmissionEngine } from '@usher/admission';
import type { Compiler } from '@usher/fleet';
import type { ServiceContext } from '@usher/service';
import { authorizationCompiler, type Authorization } from './authorization/index.ts';
import type { ClusterAccess } from './cluster.ts';
import { trackActivity } from './metrics/activity.ts';
import { policyObserver } from './metrics/policies.ts';
import { webhookObserver } from './metrics/webhooks.ts';
import { wasmObserver, wasmPort } from './ports/wasm.ts';
import { webhookPort } from './ports/webhook.ts';

/** What an evaluator makes of one snapshot. */
export interface Engines {
  readonly admission: AdmissionEngine;
  readonly authorization: Authorization;
}

export async function createCompiler(context: ServiceContext, cluster: ClusterAccess): Promise<Compiler<Engines>> {
  const { bus, log, registry } = context;
  const activity = trackActivity();
  const observer = { ...policyObserver(registry), activity: activity.of };
  const observeWebhook = webhookObserver(registry, log);
  const observeWasm = wasmObserver(registry, log);
  const compileAuthorization = await authorizationCompiler(context, cluster.client);

  return {
    async compile({ configuration, version }) {
      const authorization = await compileAuthorization(configuration, version);
      const admission = await compileAdmission(configuration, {
        cluster: cluster.view,
        authorize: authorization.authorize,
        callWebhook: webhookPort(bus, version),
        callWasm: wasmPort(bus, version),
        observer,
        observeWebhook,
        observeWasm,
      });
      return { admission, authorization };
    },
    activated({ admission: { hooks } }) {
      activity.keep(hooks);
      for (const { name, readsNamespace } of cluster.knowsNamespaces ? [] : hooks) {
        if (!readsNamespace) continue;
        log.warn(
          { hook: name },
          'with no --kubeconfig, --in-cluster or --cluster-objects, a namespace has only its name label',
        );
      }
    },
    details: () => ({ hooks: activity.report() }),
  };
}
