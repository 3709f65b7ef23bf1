export {
  ApiError,
  createApiClient,
  isNotFound,
  openCluster,
  parseStatus,
  type ApiClient,
  type ApiResource,
  type CallOptions,
  type ListOptions,
  type ObjectList,
  type WatchEvent,
} from './api-client.ts';
export type { Connection, Credentials, ExecPlugin, PemSource, Trust } from './connection.ts';
export {
  createHttpClient,
  readText,
  type HttpClient,
  type HttpClientOptions,
  type HttpRequest,
  type HttpResponse,
} from './http-client.ts';
export { startInformer, type Informer, type InformerOptions } from './informer.ts';
export { KubeconfigError } from './kubeconfig-fields.ts';
export { inClusterConnection, parseKubeconfig, readKubeconfig, type Kubeconfig } from './kubeconfig.ts';
export { DEFINITIONS, liveView, NAMESPACES, withoutManagedFields, type LiveView } from './live-view.ts';
export {
  compileSelector,
  formatSelector,
  requirementsOf,
  selectsEverything,
  type LabelMatcher,
  type Labels,
} from './selectors.ts';
export type * from './types.ts';
export { noCluster, objectsView } from './views.ts';
export { abortable, withTimeout } from './waiting.ts';
export type { WebhookCall, WebhookFailure, WebhookName, WebhookReply } from './webhook-call.ts';
export { createWebhookCaller, MAX_WEBHOOK_ANSWER_BYTES, type WebhookCaller } from './webhook-caller.ts';
export {
  formatFieldSelector,
  isValidLabelRequirement,
  parseFieldSelector,
  parseLabelSelector,
} from './selector-text.ts';
