export {
  canBeName,
  createApiClient,
  openCluster,
  type ApiClient,
  type ApiResource,
  type CallOptions,
  type ListOptions,
  type ObjectList,
  type WatchEvent,
} from './api-client.ts';
export { ApiError, hasStatus, isNotFound, parseStatus } from './api-error.ts';
export { follow, type Follower, type Following } from './follow.ts';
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
export { LEASES, standForLease, type Candidacy, type LeaseOptions } from './lease.ts';
export { KubeconfigError } from './kubeconfig-fields.ts';
export { inClusterConnection, parseKubeconfig, readKubeconfig, type Kubeconfig } from './kubeconfig.ts';
export { DEFINITIONS, liveView, NAMESPACES, withoutManagedFields, type LiveView } from './live-view.ts';
export { createWebhookCaller, MAX_WEBHOOK_ANSWER_BYTES, type WebhookCaller } from './webhook-caller.ts';
