import { webhookTargets } from '@usher/dialects/kubernetes';
import { AUTHORIZER_CALL, fleetFlags, joinFleet, WEBHOOK_CALL, type FleetOptions, type Snapshot } from '@usher/fleet';
import { createWebhookCaller, type WebhookCaller } from '@usher/kube';
import { traced, type ServiceDefinition } from '@usher/service';
import { openAuthorizers } from './authorizers.ts';

/** The clients of one configuration version. */
interface Clients {
  readonly webhooks: WebhookCaller;
  readonly authorizers: Awaited<ReturnType<typeof openAuthorizers>>;
}

/** Makes every outbound webhook call, and alone reads the credentials for them. */
export const dispatcher: ServiceDefinition<FleetOptions> = {
  role: 'dispatcher',
  flags: [fleetFlags],
  create(context, options) {
    const member = joinFleet(context, options, ['serves-calls'], { compile: open, dispose: close });
    member.serve(WEBHOOK_CALL, (call, { headers: parent, signal }) =>
      traced('POST webhook', { parent, kind: 'client', attributes: { 'usher.webhook': call.name } }, (headers) =>
        member.use(call.version, ({ webhooks }) => webhooks.call(call, { signal, headers })),
      ),
    );
    member.serve(AUTHORIZER_CALL, (call, incoming) =>
      member.use(call.version, ({ authorizers }) => authorizers.call(call, incoming)),
    );
    return { start: member.start, unready: member.unready, stop: member.stop };
  },
};

/** A kubeconfig that cannot be read refuses the version. Nothing is dialled until the first call. */
async function open({ configuration }: Snapshot): Promise<Clients> {
  return {
    webhooks: await createWebhookCaller(webhookTargets(configuration)),
    authorizers: await openAuthorizers(configuration),
  };
}

async function close({ webhooks, authorizers }: Clients): Promise<void> {
  await Promise.all([webhooks.close(), authorizers.close()]);
}
