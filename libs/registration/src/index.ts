export { accessObjects, type Access } from './access.ts';
export { separateAdditions } from './adopt.ts';
export { authorizationFiles } from './authorizers.ts';
export { describeGap, findGaps } from './coverage.ts';
export { defaultExemptions, exemptionsFrom } from './exemptions.ts';
export { followRegistration } from './follow.ts';
export { hooksOf, type Hook } from './hooks.ts';
export { RegistrationKeeper } from './keeper.ts';
export { exemptionsIn, readRegistration, readStaticRegistration, registeredIn } from './live.ts';
export type { NamespaceExemptions, Registered } from './live.ts';
export {
  auditLeaseName,
  DEFAULT_NAME,
  DEFAULT_NAMESPACE,
  type Endpoint,
  type Files,
  type Identity,
  type Target,
} from './target.ts';
export { staticFiles, webhookConfigurations } from './webhooks.ts';
export { whyStale } from './stale-authorizers.ts';
