import {
  base64,
  callFields,
  dns1035Label,
  dnsLabel,
  dnsSubdomain,
  inlineStruct,
  integer,
  list,
  literal,
  selectorOrAll,
  SIDE_EFFECTS,
  string,
  strings,
  struct,
  validateConditions,
  validateFailurePolicy,
  validateRules,
  validateSelection,
  validateTimeout,
  webhookUrlFaults,
  withDefault,
  type Field,
  type Kind,
  type Tier,
} from '@usher/manifests';
import {
  ADMISSION_API_VERSION,
  type MutatingWebhookConfiguration,
  type ValidatingWebhook,
  type ValidatingWebhookConfiguration,
} from '../resources.ts';
import { REINVOCATION_POLICIES } from './policies.ts';

type Client = ValidatingWebhook['clientConfig'];

const webhookFields = {
  name: string,
  clientConfig: inlineStruct({
    url: literal,
    service: struct({ namespace: string, name: string, path: literal, port: integer(32) }),
    caBundle: base64,
  }),
  ...callFields,
  namespaceSelector: selectorOrAll,
  sideEffects: string,
  admissionReviewVersions: withDefault(strings, []),
};

function validateService({ namespace, name, path, port = 443 }: NonNullable<Client['service']>, field: Field): void {
  // Both become part of a host name.
  field.at('namespace').check(namespace, dnsLabel);
  field.at('name').check(name, dnsLabel);
  if (port < 1 || port > 65_535)
    field.at('port').invalid(port, 'port is not valid: must be between 1 and 65535, inclusive');
  if (path && !path.startsWith('/')) field.at('path').invalid(path, "must start with a '/'");
  const segments = path && path !== '/' ? path.replace(/^\/|\/$/g, '').split('/') : [];
  for (const segment of segments) field.at('path').check(segment, dnsSubdomain);
}

function validateClient(client: Client, field: Field, tier: Tier): void {
  if (client.service && tier === 'repository') {
    if (client.url !== undefined) field.required('exactly one of url or service is required');
    validateService(client.service, field.at('service'));
  } else if (client.service) {
    const message = 'clientConfig.service is not supported for static manifests; use clientConfig.url instead';
    field
      .at('service')
      .error(message, {
        hint: 'load it with --policies; the URL of a Service is https://NAME.NAMESPACE.svc:PORT/PATH',
      });
  } else if (client.url === undefined) field.required('exactly one of url or service is required');
  for (const fault of client.url === undefined ? [] : webhookUrlFaults(client.url))
    field.at('url').error(`Invalid value: ${fault}`);

  if (client.caBundle && !Buffer.from(client.caBundle, 'base64').includes('-----BEGIN CERTIFICATE-----')) {
    field.at('caBundle').warn('this holds no PEM certificate, so every call will fail');
  }
}

function validateReviewVersions(versions: string[], field: Field): void {
  if (versions.length === 0) return field.required('must specify one of v1, v1beta1');
  const seen = new Set<string>();
  versions.forEach((version, index) => {
    field.at(index).unique(version, seen);
    field.at(index).check(version, dns1035Label);
  });
  if (!seen.has('v1') && !seen.has('v1beta1')) field.invalid(versions, 'must include at least one of v1, v1beta1');
}

function fullyQualifiedName(name: string): string[] {
  const faults = dnsSubdomain(name);
  if (faults.length > 0 || name.split('.').length >= 3) return faults;
  return ['should be a domain with at least three segments separated by dots'];
}

function validateWebhooks(webhooks: ValidatingWebhook[] = [], root: Field, tier: Tier): void {
  const names = new Set<string>();
  webhooks.forEach((webhook, index) => {
    const field = root.at('webhooks', index);
    if (!webhook.name) field.at('name').required();
    else {
      field.at('name').check(webhook.name, fullyQualifiedName);
      field.at('name').unique(webhook.name, names);
    }
    if (!webhook.rules) field.at('rules').warn('this webhook has no rules, so it is never called');
    validateRules(webhook.rules, field.at('rules'));
    validateSelection(webhook, field);
    validateFailurePolicy(webhook.failurePolicy, field);
    validateConditions(webhook.matchConditions, field.at('matchConditions'));
    validateClient(webhook.clientConfig, field.at('clientConfig'), tier);
    validateTimeout(webhook.timeoutSeconds, 1, field.at('timeoutSeconds'));
    validateReviewVersions(webhook.admissionReviewVersions, field.at('admissionReviewVersions'));
    field.at('sideEffects').requiredOneOf(webhook.sideEffects, SIDE_EFFECTS);
  });
}

export const validatingWebhooks: Kind<ValidatingWebhookConfiguration> = {
  apiVersion: ADMISSION_API_VERSION,
  kind: 'ValidatingWebhookConfiguration',
  plugin: 'ValidatingAdmissionWebhook',
  fields: { webhooks: list(struct(webhookFields)) },
  validate: ({ webhooks }, root, tier) => validateWebhooks(webhooks, root, tier),
};

export const mutatingWebhooks: Kind<MutatingWebhookConfiguration> = {
  apiVersion: ADMISSION_API_VERSION,
  kind: 'MutatingWebhookConfiguration',
  plugin: 'MutatingAdmissionWebhook',
  fields: { webhooks: list(struct({ ...webhookFields, reinvocationPolicy: withDefault(literal, 'Never') })) },
  validate({ webhooks }, root, tier) {
    validateWebhooks(webhooks, root, tier);
    webhooks?.forEach(({ reinvocationPolicy }, index) =>
      root.at('webhooks', index, 'reinvocationPolicy').oneOf(reinvocationPolicy, REINVOCATION_POLICIES),
    );
  },
};
