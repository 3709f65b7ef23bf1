export {
  canBeName,
  createApiClient,
  openCluster,
  type ApiClient,
  type ApiResource,
  type CallOptions,
  type ObjectList,
  type WatchEvent,
} from './api-client.ts';
export { ApiError, hasStatus, isNotFound, parseStatus } from './api-error.ts';
export { follow, type Follower, type Following } from './follow.ts';
export type { Connection, Credentials, Trust } from './connection.ts';
export { createHttpClient, readText, type HttpResponse } from './http-client.ts';
export { startInformer, type Informer } from './informer.ts';
export { LEASES, standForLease, type Candidacy } from './lease.ts';
export { parseKubeconfig, readKubeconfig, type Kubeconfig } from './kubeconfig.ts';
export { DEFINITIONS, liveView, NAMESPACES, withoutManagedFields, type LiveView } from './live-view.ts';
export { createWebhookCaller, type WebhookCaller } from './webhook-caller.ts';
