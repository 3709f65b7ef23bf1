import { describeHooks } from '@usher/dialects';
import { webhookTargets } from '@usher/dialects/kubernetes';
import {
  AUTHORIZER_CALL,
  fleetFlags,
  joinFleet,
  OUTSIDE_CALL,
  WEBHOOK_CALL,
  type FleetOptions,
  type Snapshot,
} from '@usher/fleet';
import { createWebhookCaller, type WebhookCaller } from '@usher/kube';
import type { OutsideSettings } from '@usher/oci';
import { outsideFlags, registryFlags, traced, type ServiceDefinition } from '@usher/service';
import { openAuthorizers } from './authorizers.ts';
import { openOutside, type AnswerOutside } from './outside.ts';

/** The clients of one configuration version. */
interface Clients {
  readonly webhooks: WebhookCaller;
  readonly authorizers: Awaited<ReturnType<typeof openAuthorizers>>;
  readonly outside: AnswerOutside;
}

/** Makes every call of a webhook, a registry or a policy's server, and alone reads the credentials for them. */
export const dispatcher: ServiceDefinition<FleetOptions & OutsideSettings> = {
  role: 'dispatcher',
  flags: [fleetFlags, registryFlags, outsideFlags],
  async create(context, options) {
    const outsideFor = await openOutside(context, options);
    const compile = (snapshot: Snapshot): Promise<Clients> => open(snapshot, outsideFor);
    const member = joinFleet(context, options, ['serves-calls'], { compile, dispose: close });
    member.serve(WEBHOOK_CALL, (call, { headers: parent, signal }) =>
      traced('POST webhook', { parent, kind: 'client', attributes: { 'usher.webhook': call.name } }, (headers) =>
        member.use(call.version, ({ webhooks }) => webhooks.call(call, { signal, headers })),
      ),
    );
    member.serve(AUTHORIZER_CALL, (call, incoming) =>
      member.use(call.version, ({ authorizers }) => authorizers.call(call, incoming)),
    );
    member.serve(OUTSIDE_CALL, (call, incoming) => member.use(call.version, ({ outside }) => outside(call, incoming)));
    return { start: member.start, unready: member.unready, stop: member.stop };
  },
};

/** A kubeconfig that cannot be read refuses the version. Nothing is dialled until the first call. */
async function open(
  { configuration }: Snapshot,
  outsideFor: (registries: string[]) => AnswerOutside,
): Promise<Clients> {
  let outside: AnswerOutside | undefined;
  // Describing thousands of hooks would delay each swap, and most versions ask nothing outside.
  const registries = (): string[] => describeHooks(configuration).flatMap((hook) => hook.registries ?? []);
  return {
    outside: (request, incoming) => (outside ??= outsideFor(registries()))(request, incoming),
    webhooks: await createWebhookCaller(webhookTargets(configuration)),
    authorizers: await openAuthorizers(configuration),
  };
}

async function close({ webhooks, authorizers }: Clients): Promise<void> {
  await Promise.all([webhooks.close(), authorizers.close()]);
}
