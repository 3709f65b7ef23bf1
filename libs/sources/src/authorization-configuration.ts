import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { durationMs } from '@usher/basics';
import {
  boolean,
  dnsSubdomain,
  Field,
  formatted,
  inlineStruct,
  list,
  MAX_MATCH_CONDITIONS,
  string,
  struct,
  text,
  toProblem,
  validateExpression,
  withDefault,
  type AuthorizationConfiguration,
  type Problem,
  type SourceFile,
  type WebhookAuthorizerConfiguration,
} from '@usher/manifests';
import { describeFailure } from './files.ts';
import { decodeSettings, readSettings, SETTINGS_API_VERSION, type SettingsType } from './settings.ts';

type Unchanged =
  | 'cacheAuthorizedRequests'
  | 'cacheUnauthorizedRequests'
  | 'subjectAccessReviewVersion'
  | 'failurePolicy'
  | 'matchConditions';

interface WrittenWebhook extends Pick<WebhookAuthorizerConfiguration, Unchanged> {
  timeout?: number;
  authorizedTTL?: number;
  unauthorizedTTL?: number;
  matchConditionSubjectAccessReviewVersion?: string;
  connectionInfo: { type: string; kubeConfigFile?: string };
}

interface WrittenAuthorizer {
  type: string;
  name: string;
  webhook?: WrittenWebhook;
}

const duration = formatted('a duration such as 500ms, 3s or 1m30s', durationMs);

const AUTHORIZATION_CONFIGURATION: SettingsType = {
  kind: 'AuthorizationConfiguration',
  apiVersions: ['', 'beta1', 'alpha1'].map((stage) => SETTINGS_API_VERSION + stage),
  fields: {
    authorizers: list(
      struct({
        type: string,
        name: string,
        webhook: struct({
          timeout: duration,
          authorizedTTL: duration,
          unauthorizedTTL: duration,
          cacheAuthorizedRequests: withDefault(boolean, true),
          cacheUnauthorizedRequests: withDefault(boolean, true),
          subjectAccessReviewVersion: string,
          matchConditionSubjectAccessReviewVersion: text,
          failurePolicy: string,
          connectionInfo: inlineStruct({ type: string, kubeConfigFile: text }),
          matchConditions: withDefault(list(struct({ expression: string })), []),
        }),
      }),
    ),
  },
};

const SERVER_ONLY_TYPES = ['ABAC', 'AlwaysAllow', 'AlwaysDeny', 'Node', 'RBAC'];

function regularFileFaults(path: string): string[] {
  try {
    return statSync(path).isFile() ? [] : ['must be a regular file'];
  } catch (error) {
    return [`error loading file: ${describeFailure(error)}`];
  }
}

function validateConnection(
  { type, kubeConfigFile }: WrittenWebhook['connectionInfo'],
  checkFiles: boolean,
  field: Field,
): void {
  field.at('type').requiredOneOf(type, ['KubeConfigFile']);
  if (type !== 'KubeConfigFile') return;
  if (!kubeConfigFile) field.at('kubeConfigFile').required();
  else if (!isAbsolute(kubeConfigFile)) field.at('kubeConfigFile').invalid(kubeConfigFile, 'must be an absolute path');
  else if (checkFiles) field.at('kubeConfigFile').check(kubeConfigFile, regularFileFaults);
}

function validateMatchConditions(webhook: WrittenWebhook, field: Field): void {
  const { matchConditions, matchConditionSubjectAccessReviewVersion: version } = webhook;
  if (version || matchConditions.length > 0)
    field.at('matchConditionSubjectAccessReviewVersion').requiredOneOf(version, ['v1']);
  field.at('matchConditions').atMost(MAX_MATCH_CONDITIONS, matchConditions);
  const seen = new Set<string>();
  matchConditions.forEach(({ expression }, index) => {
    const at = field.at('matchConditions', index, 'expression');
    validateExpression('authorizerCondition', expression, {}, at);
    if (expression) at.unique(expression, seen);
  });
}

function validateWebhook(webhook: WrittenWebhook, checkFiles: boolean, field: Field): void {
  if (!webhook.timeout) field.at('timeout').required();
  else if (webhook.timeout < 0 || webhook.timeout > 30_000)
    field.at('timeout').error('Invalid value: must be > 0s and <= 30s');
  for (const key of ['authorizedTTL', 'unauthorizedTTL'] as const) {
    if ((webhook[key] ?? 0) < 0) field.at(key).error('Invalid value: must be > 0s');
    if (webhook[key] !== 0) continue;
    const flag = key === 'authorizedTTL' ? 'cacheAuthorizedRequests' : 'cacheUnauthorizedRequests';
    field
      .at(key)
      .warn('zero means the default, not "never cache"', { hint: `to turn this cache off, set ${flag}: false` });
  }
  field.at('subjectAccessReviewVersion').requiredOneOf(webhook.subjectAccessReviewVersion, ['v1', 'v1beta1']);
  field.at('failurePolicy').requiredOneOf(webhook.failurePolicy, ['NoOpinion', 'Deny']);
  validateConnection(webhook.connectionInfo, checkFiles, field.at('connectionInfo'));
  validateMatchConditions(webhook, field);
}

function validateAuthorizers(authorizers: WrittenAuthorizer[], checkFiles: boolean, all: Field): void {
  if (authorizers.length === 0) all.required('at least one authorization mode must be defined');
  const names = new Set<string>();
  authorizers.forEach(({ type, name, webhook }, index) => {
    const field = all.at(index);
    if (SERVER_ONLY_TYPES.includes(type)) {
      const hint = "keep it in kube-apiserver's own AuthorizationConfiguration, and list only Webhook authorizers here";
      return field.at('type').error(`only kube-apiserver can run an authorizer of type ${type}`, { hint });
    }
    field.at('type').requiredOneOf(type, ['Webhook']);
    if (!name) field.at('name').required();
    else {
      field.at('name').check(name, dnsSubdomain);
      field.at('name').unique(name, names);
    }
    if (webhook) validateWebhook(webhook, checkFiles, field.at('webhook'));
    else if (type === 'Webhook') field.at('webhook').required('required when type=Webhook');
  });
}

function withDefaults(webhook: WrittenWebhook): WebhookAuthorizerConfiguration {
  return {
    timeoutMs: webhook.timeout as number,
    authorizedTtlMs: webhook.authorizedTTL || 5 * 60_000,
    unauthorizedTtlMs: webhook.unauthorizedTTL || 30_000,
    cacheAuthorizedRequests: webhook.cacheAuthorizedRequests,
    cacheUnauthorizedRequests: webhook.cacheUnauthorizedRequests,
    subjectAccessReviewVersion: webhook.subjectAccessReviewVersion,
    failurePolicy: webhook.failurePolicy,
    kubeConfigFile: webhook.connectionInfo.kubeConfigFile as string,
    matchConditions: webhook.matchConditions,
  };
}

/** `checkFiles` is whether each kubeconfig must exist on this machine. */
export function decodeAuthorizationConfiguration(
  file: SourceFile,
  checkFiles: boolean,
  problems: Problem[],
): AuthorizationConfiguration | undefined {
  const document = readSettings(file, problems);
  if (!document) return undefined;
  const root = new Field();
  const written = decodeSettings<{ authorizers?: WrittenAuthorizer[] }>(
    document.value,
    AUTHORIZATION_CONFIGURATION,
    root,
  );
  const authorizers = written?.authorizers ?? [];
  if (written) validateAuthorizers(authorizers, checkFiles, root.at('authorizers'));
  for (const finding of root.findings) problems.push(toProblem(document, finding));
  if (root.hasErrors()) return undefined;
  return {
    authorizers: authorizers.map(({ name, webhook }) => ({ name, webhook: withDefaults(webhook as WrittenWebhook) })),
  };
}
