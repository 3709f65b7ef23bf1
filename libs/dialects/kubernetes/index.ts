export * from './resources.ts';
export { asStableVersion, decodeApiObject, STORED_KINDS } from './kinds/all.ts';
export { byName, demandsOf, selectParameters, type Demand } from './parameter-demands.ts';
export { podRuleText, type PodRule } from './pod-rule.ts';
export {
  followedParameterKinds,
  missingParameters,
  needsCluster,
  repositoryDemands,
  resolveParameters,
  type StoredKind,
} from './repository-parameters.ts';
export { webhookTargets } from './webhooks/describe.ts';
export type { CallWebhook, WebhookObserver, WebhookOptions, WebhookResult, WebhookSample } from './webhooks/ports.ts';
