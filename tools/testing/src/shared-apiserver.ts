import { apiClient, type ApiAccess, type ApiClient } from './api-client.ts';
import { httpClient } from './http.ts';

/**
 * The one kube-apiserver of this test run, with RBAC, started when a test first asks for it. Other files use it at
 * the same time, so keep to `newNamespace()` and to cluster-wide names and API groups of your own, and confine each
 * policy and webhook to them. A test that needs flags, a restart or a whole cluster takes `startApiServer`.
 */
export async function sharedApiServer(): Promise<ApiClient> {
  const keeper = process.env['USHER_APISERVER_KEEPER'];
  if (!keeper) throw new Error('The shared kube-apiserver exists only under vitest.');
  const { status, text } = await httpClient(keeper)('/');
  if (status !== 200) throw new Error(text);
  return apiClient(JSON.parse(text) as ApiAccess);
}
