export type { CallWebhook, WebhookObserver, WebhookOptions, WebhookResult, WebhookSample } from './ports.ts';
export { compileWebhookStages } from './stages.ts';
