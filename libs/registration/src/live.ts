import type { GroupVersionResource } from '@usher/api';
import type { ValidatingWebhook, WebhookConfiguration } from '@usher/dialects/kubernetes';
import type { ApiClient } from '@usher/kube';
import { formatProblem, isError, STATIC_SUFFIX } from '@usher/manifests';
import { loadConfiguration } from '@usher/sources';
import type { Phase } from './hooks.ts';

export const WEBHOOK_CONFIGURATIONS: readonly GroupVersionResource[] = ['mutating', 'validating'].map((half) => ({
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  resource: `${half}webhookconfigurations`,
}));

/** The webhooks through which kube-apiserver calls each half of Usher's chain. */
export interface Registered extends Record<Phase, ValidatingWebhook[]> {
  /** Only a static webhook is called for the six admission kinds. */
  readonly isStatic: boolean;
}

function routeOf({ clientConfig }: ValidatingWebhook): string | undefined {
  const { url, service } = clientConfig as { url?: string; service?: { path?: string } };
  return (url ?? service?.path)?.split('/').at(-1);
}

/** Takes Usher's webhook configurations, defaulted as a server stores them. */
export function registeredIn(objects: readonly unknown[], isStatic = false): Registered {
  const configurations = objects as WebhookConfiguration[];
  const calling = (route: string, among: WebhookConfiguration[]): ValidatingWebhook[] =>
    among.flatMap(({ webhooks = [] }) => webhooks).filter((each) => [route, 'admit'].includes(routeOf(each) ?? ''));
  const mutating = configurations.filter(({ kind }) => kind === 'MutatingWebhookConfiguration');
  return { isStatic, mutate: calling('mutate', mutating), validate: calling('validate', configurations) };
}

export async function readRegistration(client: ApiClient, name: string): Promise<Registered> {
  const fieldSelector = `metadata.name=${name}`;
  const lists = await Promise.all(WEBHOOK_CONFIGURATIONS.map((resource) => client.list(resource, { fieldSelector })));
  return registeredIn(lists.flatMap(({ items }) => items));
}

/** The API does not show static manifests, so they are read from kube-apiserver's AdmissionConfiguration. */
export async function readStaticRegistration(admissionControlConfigFile: string, name: string): Promise<Registered> {
  const { configuration, problems } = await loadConfiguration({ admissionControlConfigFile });
  if (!configuration) throw new Error(problems.filter(isError).map(formatProblem).join('\n'));
  const ours = configuration.resources.filter(({ metadata }) => metadata.name === name + STATIC_SUFFIX);
  return registeredIn(ours, true);
}
