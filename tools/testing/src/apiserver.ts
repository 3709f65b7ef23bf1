import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { makeCertificates } from './certificates.ts';
import { scratch } from './files.ts';
import { httpClient, type Answer, type Call, type CallOptions } from './http.ts';
import { freePort, program, run, start, whileRunning, type Finished, type Running } from './processes.ts';

export interface ApiServerOptions {
  /** More kube-apiserver flags. */
  args?: string[];
  /** More users, with their groups. A user's bearer token is its name. */
  users?: Record<string, string[]>;
  /** Leaves the ServiceAccount plugin on, so that a Pod needs its account to exist. */
  serviceAccounts?: boolean;
}

export interface ApiServer extends AsyncDisposable {
  url: string;
  ca: string;
  /** The path of admin's kubeconfig. */
  kubeconfig: string;
  kubeconfigFor(user: string): string;
  /** Calls the API as `user`, admin by default. */
  call(path: string, options?: CallOptions & { user?: string }): Promise<Answer>;
  /** Runs kubectl as admin, or as the user that `--context` names. */
  kubectl(args: string[], input?: string): Promise<Finished>;
  /** Applies objects, or a file's text, as admin. Throws if the server refuses. */
  apply(...objects: unknown[]): Promise<void>;
  /** Restarts kube-apiserver on the same port and data, with other flags if they are given. */
  restart(args?: string[]): Promise<void>;
  /** The current kube-apiserver process. */
  process(): Running;
  stop(): Promise<void>;
}

const USERS = { admin: ['system:masters'], jane: ['developers'], bob: [] };

/** A real kube-apiserver and etcd on loopback, with the users admin (system:masters), jane (developers) and bob. */
export async function startApiServer(options: ApiServerOptions = {}): Promise<ApiServer> {
  const { args = [], users: more, serviceAccounts } = options;
  const binary = program('kube-apiserver');
  const users = Object.entries<string[]>({ ...USERS, ...more });
  const tls = await makeCertificates();
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const folder = scratch({
    'accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }),
    'tokens.csv': users
      .map(([name, groups], i) => `${name},${name},${i + 1}${groups.length ? `,"${groups}"` : ''}\n`)
      .join(''),
  });
  const kubeconfigFor = (user: string): string => {
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': user,
      clusters: [{ name: 'local', cluster: { server: url, 'certificate-authority': tls.files.ca } }],
      users: users.map(([name]) => ({ name, user: { token: name } })),
      contexts: users.map(([name]) => ({ name, context: { cluster: 'local', user: name } })),
    };
    return join(scratch({ kubeconfig: JSON.stringify(config) }), 'kubeconfig');
  };
  const client: Call = httpClient(url, { ca: tls.ca });
  const call: ApiServer['call'] = (path, { user = 'admin', ...options } = {}) =>
    client(path, { ...options, headers: { authorization: `Bearer ${user}`, ...options.headers } });

  const etcd = await startEtcd(join(folder, 'etcd'));
  const launch = async (extra: string[]): Promise<Running> => {
    const running = start(binary, [
      `--etcd-servers=${etcd.url}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${port}`,
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=10.96.0.0/16',
      `--tls-cert-file=${tls.files.cert}`,
      `--tls-private-key-file=${tls.files.key}`,
      `--token-auth-file=${folder}/tokens.csv`,
      '--service-account-issuer=https://localhost',
      `--service-account-key-file=${folder}/accounts.key`,
      `--service-account-signing-key-file=${folder}/accounts.key`,
      '--allow-privileged',
      ...(serviceAccounts ? [] : ['--disable-admission-plugins=ServiceAccount']),
      '--feature-gates=MutatingAdmissionPolicy=true',
      '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
      ...extra,
    ]);
    const answers = async (path: string): Promise<boolean> => (await call(path)).status === 200;
    await whileRunning(
      running,
      async () => (await answers('/readyz')) && answers('/api/v1/namespaces/default'),
      180_000,
    );
    return running;
  };
  let server = await launch(args);

  const kubeconfig = kubeconfigFor('admin');
  const kubectl: ApiServer['kubectl'] = (words, input) =>
    run(program('kubectl'), ['--kubeconfig', kubeconfig, '--cache-dir', join(folder, 'cache'), ...words], { input });
  const stop = async (): Promise<void> => void (await Promise.all([server.stop(), etcd.stop()]));
  return {
    url,
    ca: tls.ca,
    kubeconfig,
    kubeconfigFor,
    call,
    kubectl,
    async apply(...objects) {
      const texts = objects.map((each) => `---\n${typeof each === 'string' ? each : JSON.stringify(each)}\n`);
      const { code, stderr } = await kubectl(['apply', '--validate=false', '-f', '-'], texts.join(''));
      if (code !== 0) throw new Error(`kubectl apply failed: ${stderr}`);
    },
    async restart(extra = args) {
      await server.stop();
      server = await launch(extra);
    },
    process: () => server,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

async function startEtcd(dataDir: string): Promise<Running & { url: string }> {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const running = start(program('etcd'), [
    `--data-dir=${dataDir}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
  ]);
  return { ...running, url };
}
