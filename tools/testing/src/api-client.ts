import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { scratch } from './files.ts';
import { httpClient, type Answer, type CallOptions } from './http.ts';
import { program, run, type Finished } from './processes.ts';

/** All that another process needs to reach a kube-apiserver. A user's bearer token is its name. */
export interface ApiAccess {
  url: string;
  ca: string;
  users: string[];
}

export interface ApiClient extends ApiAccess {
  /** The path of admin's kubeconfig. */
  kubeconfig: string;
  kubeconfigFor(user: string): string;
  /** Calls the API as `user`, admin by default. */
  call(path: string, options?: CallOptions & { user?: string }): Promise<Answer>;
  /** Runs kubectl as admin, or as the user that `--context` names. */
  kubectl(args: string[], input?: string): Promise<Finished>;
  /** Applies objects, or a file's text, as admin. Throws if the server refuses. */
  apply(...objects: unknown[]): Promise<void>;
  /** Creates a namespace whose name no other test has, and returns the name. */
  newNamespace(labels?: Record<string, string>): Promise<string>;
}

/** With Go's default, two fifths of the CPU time of kube-apiserver's start go to collecting garbage. */
export const LAZY_COLLECTOR = { GOGC: '400' };

export function apiClient({ url, ca, users }: ApiAccess): ApiClient {
  const folder = scratch({ ca });
  const kubeconfigFor = (user: string): string => {
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': user,
      clusters: [{ name: 'local', cluster: { server: url, 'certificate-authority': join(folder, 'ca') } }],
      users: users.map((name) => ({ name, user: { token: name } })),
      contexts: users.map((name) => ({ name, context: { cluster: 'local', user: name } })),
    };
    return join(scratch({ kubeconfig: JSON.stringify(config) }), 'kubeconfig');
  };
  const client = httpClient(url, { ca });
  const call: ApiClient['call'] = (path, { user = 'admin', ...options } = {}) =>
    client(path, { ...options, headers: { authorization: `Bearer ${user}`, ...options.headers } });
  const kubeconfig = kubeconfigFor('admin');
  const kubectl: ApiClient['kubectl'] = (words, input) =>
    run(program('kubectl'), ['--kubeconfig', kubeconfig, '--cache-dir', join(folder, 'cache'), ...words], {
      input,
      env: LAZY_COLLECTOR,
    });
  return {
    url,
    ca,
    users,
    kubeconfig,
    kubeconfigFor,
    call,
    kubectl,
    async apply(...objects) {
      const texts = objects.map((each) => `---\n${typeof each === 'string' ? each : JSON.stringify(each)}\n`);
      const { code, stderr } = await kubectl(['apply', '--validate=false', '-f', '-'], texts.join(''));
      if (code !== 0) throw new Error(`kubectl apply failed: ${stderr}`);
    },
    async newNamespace(labels = {}) {
      const name = `test-${randomBytes(5).toString('hex')}`;
      const { status, text } = await call('/api/v1/namespaces', { body: { metadata: { name, labels } } });
      if (status !== 201) throw new Error(`the namespace was not created: ${text}`);
      return name;
    },
  };
}
