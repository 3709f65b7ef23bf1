import { definedBy, type HookDefinition } from '@usher/admission';
import type { WebhookName, WebhookTarget } from '@usher/api';
import type { Configuration, Resource } from '@usher/manifests';
import { ofKind, type MutatingWebhook, type ValidatingWebhook, type WebhookConfiguration } from '../resources.ts';

const TYPES = {
  mutating: { kind: 'MutatingWebhookConfiguration', plugin: 'MutatingAdmissionWebhook', phase: 'mutate' },
  validating: { kind: 'ValidatingWebhookConfiguration', plugin: 'ValidatingAdmissionWebhook', phase: 'validate' },
} as const;

export interface Webhook {
  readonly target: WebhookName;
  readonly owner: WebhookConfiguration;
  readonly written: ValidatingWebhook & Partial<MutatingWebhook>;
}

export function webhooksOf(resources: readonly Resource[], type: WebhookName['type']): Webhook[] {
  return ofKind(resources, TYPES[type].kind).flatMap((owner) =>
    (owner.webhooks ?? []).map((written) => ({
      target: { type, configuration: owner.metadata.name, name: written.name },
      owner,
      written,
    })),
  );
}

export const allWebhooks = (resources: readonly Resource[]): Webhook[] => [
  ...webhooksOf(resources, 'mutating'),
  ...webhooksOf(resources, 'validating'),
];

export function describeWebhook({ target: { type, configuration, name }, owner, written }: Webhook): HookDefinition {
  const { rules, namespaceSelector, objectSelector, matchPolicy, failurePolicy } = written;
  const { plugin, phase } = TYPES[type];
  return {
    plugin,
    name,
    configuration,
    ...definedBy(owner),
    phase,
    failurePolicy,
    failsClosed: failurePolicy === 'Fail',
    match: { resourceRules: rules, namespaceSelector, objectSelector, matchPolicy },
    matchConditions: written.matchConditions,
    reinvocationPolicy: written.reinvocationPolicy,
    runsIn: 'dispatcher',
    timeoutSeconds: written.timeoutSeconds,
    hasSideEffects: written.sideEffects !== 'None',
  };
}

/** A Service is called at its DNS name, which its certificate must then have, as kube-apiserver demands too. */
function urlOf({ url, service }: ValidatingWebhook['clientConfig']): string {
  return service
    ? `https://${service.name}.${service.namespace}.svc:${service.port ?? 443}${service.path ?? ''}`
    : (url ?? '');
}

/** Where each webhook of a configuration is, for whoever makes the calls. */
export function webhookTargets({ resources, kubeConfigFiles }: Configuration): WebhookTarget[] {
  return allWebhooks(resources).map(({ target, written: { clientConfig } }) => ({
    ...target,
    url: urlOf(clientConfig),
    caBundle: clientConfig.caBundle,
    kubeConfigFile: kubeConfigFiles[TYPES[target.type].plugin],
  }));
}
