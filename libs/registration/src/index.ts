export { accessObjects, type Access } from './access.ts';
export { authorizationFiles } from './authorizers.ts';
export { describeGap, findGaps, type Gap } from './coverage.ts';
export { defaultExemptions, type Exemptions } from './exemptions.ts';
export { hooksOf, type Hook } from './hooks.ts';
export { readRegistration, readStaticRegistration, registeredIn, WEBHOOK_CONFIGURATIONS } from './live.ts';
export type { Registered } from './live.ts';
export { DEFAULT_NAME, type Endpoint, type Files, type Identity, type Target } from './target.ts';
export { staticFiles, webhookConfigurations } from './webhooks.ts';
