import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { apiClient, LAZY_COLLECTOR, type ApiClient } from './api-client.ts';
import { makeCertificates } from './certificates.ts';
import { scratch } from './files.ts';
import { freePort, program, start, whileRunning, type Running } from './processes.ts';

export interface ApiServerOptions {
  /** More kube-apiserver flags. */
  args?: string[];
  /** More users, with their groups. A user's bearer token is its name. */
  users?: Record<string, string[]>;
  /** Leaves the ServiceAccount plugin on, so that a Pod needs its account to exist. */
  serviceAccounts?: boolean;
}

export interface ApiServer extends ApiClient, AsyncDisposable {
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
  const client = apiClient({ url, ca: tls.ca, users: users.map(([name]) => name) });

  const etcd = await startEtcd(join(folder, 'etcd'));
  const launch = async (extra: string[]): Promise<Running> => {
    const flags = [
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
    ];
    const running = start(binary, flags, { env: LAZY_COLLECTOR });
    const answers = async (path: string): Promise<boolean> => (await client.call(path)).status === 200;
    await whileRunning(
      running,
      async () => (await answers('/readyz')) && answers('/api/v1/namespaces/default'),
      180_000,
    );
    return running;
  };
  let server = await launch(args);

  const stop = async (): Promise<void> => void (await Promise.all([server.stop(), etcd.stop()]));
  return {
    ...client,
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
    // A lone member still waits out an election before it serves.
    '--heartbeat-interval=20',
    '--election-timeout=100',
  ]);
  return { ...running, url };
}
