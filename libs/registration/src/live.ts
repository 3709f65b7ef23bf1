import { compileSelector, type GroupVersionResource, type KubeObject } from '@usher/api';
import type { ValidatingWebhook, WebhookConfiguration } from '@usher/dialects/kubernetes';
import type { ApiClient } from '@usher/kube';
import { formatProblem, isError, STATIC_SUFFIX } from '@usher/manifests';
import { loadConfiguration } from '@usher/sources';
import { readExemption } from './exemptions.ts';
import { NAME_LABEL, type Phase } from './hooks.ts';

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

/** The namespaces for which no webhook of a registration is called. Where nothing is registered, there are none. */
export interface NamespaceExemptions {
  /** Equal for registrations that are written to exempt the same. */
  readonly key: string;
  covers(name: string, namespace: KubeObject | undefined): boolean;
}

export function exemptionsIn({ mutate, validate }: Registered): NamespaceExemptions {
  const written = [...mutate, ...validate].map(({ namespaceSelector, matchConditions = [] }) => ({
    namespaceSelector,
    names: matchConditions.flatMap(({ expression }) => readExemption(expression) ?? []),
  }));
  const webhooks = written.map(({ namespaceSelector, names }) => ({
    names,
    selects: compileSelector(namespaceSelector),
  }));
  return {
    key: [...new Set(written.map((each) => JSON.stringify(each)))].sort().join(),
    covers(name, namespace) {
      const labels = namespace?.metadata.labels ?? { [NAME_LABEL]: name };
      return webhooks.length > 0 && webhooks.every(({ names, selects }) => names.includes(name) || !selects(labels));
    },
  };
}
