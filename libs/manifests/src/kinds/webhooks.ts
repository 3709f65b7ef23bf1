import type { MutatingWebhookConfiguration, ValidatingWebhook, ValidatingWebhookConfiguration } from '../resources.ts';
import {
  base64,
  inlineStruct,
  integer,
  list,
  literal,
  string,
  strings,
  struct,
  withDefault,
} from '../validation/decoders.ts';
import { namedExpressions, validateConditions } from '../validation/expressions.ts';
import type { Field } from '../validation/field.ts';
import {
  failurePolicy,
  matchPolicy,
  rules,
  selectorOrAll,
  validateFailurePolicy,
  validateRules,
  validateSelection,
} from '../validation/matching.ts';
import { dns1035Label, dnsSubdomain } from '../validation/names.ts';
import { webhookUrlFaults } from '../validation/url.ts';
import { ADMISSION_API_VERSION, type Kind } from './kind.ts';
import { REINVOCATION_POLICIES } from './policies.ts';

export const SIDE_EFFECTS = ['None', 'NoneOnDryRun'];

/** The fields that a Wasm policy has too, since Kubewarden turns each into a webhook. */
export const callFields = {
  rules,
  failurePolicy,
  matchPolicy,
  objectSelector: selectorOrAll,
  matchConditions: namedExpressions,
  timeoutSeconds: withDefault(integer(32), 10),
};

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

export function validateTimeout(seconds: number, least: number, field: Field): void {
  if (seconds < least || seconds > 30)
    field.invalid(seconds, `the timeout value must be between ${least} and 30 seconds`);
}

function validateClient(client: { url?: string; service?: unknown; caBundle?: string }, field: Field): void {
  if (client.service) {
    const message = 'clientConfig.service is not supported for static manifests; use clientConfig.url instead';
    field.at('service').error(message, { hint: 'the URL of a Service is https://NAME.NAMESPACE.svc:PORT/PATH' });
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

function validateWebhooks(webhooks: ValidatingWebhook[] = [], root: Field): void {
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
    validateClient(webhook.clientConfig, field.at('clientConfig'));
    validateTimeout(webhook.timeoutSeconds, 1, field.at('timeoutSeconds'));
    validateReviewVersions(webhook.admissionReviewVersions, field.at('admissionReviewVersions'));
    field.at('sideEffects').requiredOneOf(webhook.sideEffects, SIDE_EFFECTS);
  });
}

export const validatingWebhooks: Kind<ValidatingWebhookConfiguration> = {
  apiVersion: ADMISSION_API_VERSION,
  kind: 'ValidatingWebhookConfiguration',
  collection: 'validatingWebhooks',
  plugin: 'ValidatingAdmissionWebhook',
  fields: { webhooks: list(struct(webhookFields)) },
  validate: ({ webhooks }, root) => validateWebhooks(webhooks, root),
};

export const mutatingWebhooks: Kind<MutatingWebhookConfiguration> = {
  apiVersion: ADMISSION_API_VERSION,
  kind: 'MutatingWebhookConfiguration',
  collection: 'mutatingWebhooks',
  plugin: 'MutatingAdmissionWebhook',
  fields: { webhooks: list(struct({ ...webhookFields, reinvocationPolicy: withDefault(literal, 'Never') })) },
  validate({ webhooks }, root) {
    validateWebhooks(webhooks, root);
    webhooks?.forEach(({ reinvocationPolicy }, index) =>
      root.at('webhooks', index, 'reinvocationPolicy').oneOf(reinvocationPolicy, REINVOCATION_POLICIES),
    );
  },
};
