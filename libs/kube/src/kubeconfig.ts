import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { dirname, join, resolve, sep } from 'node:path';
import type { Connection, Credentials, ExecPlugin, PemSource } from './connection.ts';
import { Fields, KubeconfigError } from './kubeconfig-fields.ts';
import { proxyFault } from './proxy.ts';

/** An entry is checked when it is asked for, so a fault in one that is never used does no harm. */
export interface Kubeconfig {
  /** The credentials of `users[].name`, or undefined when there is no such entry. */
  user(name: string): Credentials | undefined;
  /** The credentials of the current context, or undefined when there is none. */
  currentUser(): Credentials | undefined;
  /** The current context's server, trust and credentials. */
  connection(): Connection;
}

const EXEC_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export async function readKubeconfig(file: string): Promise<Kubeconfig> {
  const text = await readFile(file, 'utf8').catch((error: Error) => {
    throw new KubeconfigError(`${file}: unable to read the kubeconfig: ${error.message}`);
  });
  return parseKubeconfig(text, file);
}

/** `file` names the text in errors, and relative paths start at its directory. */
export async function parseKubeconfig(text: string, file = 'kubeconfig'): Promise<Kubeconfig> {
  const root = new Fields(await parseYaml(text, file), file, '');
  const directory = dirname(resolve(file));
  const entry = (kind: string, name: string | undefined): Fields | undefined =>
    root
      .items(`${kind}s`)
      .find((item) => item.string('name') === name)
      ?.child(kind);
  const user = (name: string | undefined): Credentials | undefined => {
    const fields = name === undefined ? undefined : entry('user', name);
    return fields && readCredentials(fields, directory);
  };
  const currentContext = (): Fields | undefined => entry('context', root.string('current-context'));

  return {
    user,
    currentUser: () => user(currentContext()?.string('user')),
    connection() {
      const context = currentContext() ?? root.fail('current-context', 'must name one of the contexts');
      const cluster = entry('cluster', context.string('cluster')) ?? context.fail('cluster', 'must name a cluster');
      const name = context.string('user');
      const credentials = name === undefined ? {} : (user(name) ?? context.fail('user', 'must name a user'));
      return { ...readCluster(cluster, directory), credentials };
    },
  };
}

/** A Pod's own service account. Only call this when the operator asked for it. */
export function inClusterConnection(env = process.env, directory = SERVICE_ACCOUNT): Connection {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) {
    throw new KubeconfigError('not in a Pod: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must be set');
  }
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    trust: { ca: { file: join(directory, 'ca.crt') } },
    credentials: { tokenFile: join(directory, 'token') },
  };
}

async function parseYaml(text: string, file: string): Promise<unknown> {
  const { loadAll, CORE_SCHEMA, YAMLException } = await import('js-yaml');
  try {
    return loadAll(text, null, { schema: CORE_SCHEMA, json: true }).find((document) => document != null);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The library's message quotes the lines around the fault, and its reason an alias or a tag: any may be a credential.
    const cause = text.includes('\0') ? 'the file must be UTF-8 text' : error.reason.replace(/\s*["!:].*/s, '');
    throw new KubeconfigError(`${file}:${error.mark.line + 1}: invalid YAML: ${cause}`);
  }
}

function readCluster(cluster: Fields, directory: string): Omit<Connection, 'credentials'> {
  const ca = readPemSource(cluster, 'certificate-authority', directory);
  const insecure = cluster.boolean('insecure-skip-tls-verify');
  if (ca && insecure) cluster.fail('insecure-skip-tls-verify', 'cannot be used with a certificate authority');
  const server = cluster.string('server') ?? cluster.fail('server', 'is required');
  if (!/^https?:\/\//i.test(server) || !URL.canParse(server)) cluster.fail('server', 'must be an http or https URL');
  const proxyUrl = cluster.string('proxy-url');
  const fault = proxyUrl && proxyFault(proxyUrl);
  if (fault) cluster.fail('proxy-url', fault);
  return {
    server,
    trust: { ca, insecure, serverName: cluster.string('tls-server-name'), proxyUrl },
  };
}

function readCredentials(user: Fields, directory: string): Credentials {
  if (user.has('auth-provider')) user.fail('auth-provider', 'is not supported: use an exec plugin');
  const [token, tokenFile] = [user.string('token'), user.string('tokenFile')];
  const [username, password] = [user.string('username'), user.string('password')];
  if ((token || tokenFile) && (username || password)) user.fail('username', 'cannot be used with a token');
  const cert = readPemSource(user, 'client-certificate', directory);
  const key = readPemSource(user, 'client-key', directory);
  return {
    token,
    tokenFile: tokenFile && resolve(directory, tokenFile),
    basic: username || password ? { username: username ?? '', password: password ?? '' } : undefined,
    certificate: cert && { cert, key: key ?? user.fail('client-key', 'is required with a client certificate') },
    impersonate: readImpersonation(user),
    exec: user.has('exec') ? readExecPlugin(user.child('exec'), directory) : undefined,
  };
}

function readImpersonation(user: Fields): Credentials['impersonate'] {
  const name = user.string('as');
  const uid = user.string('as-uid');
  const groups = user.strings('as-groups');
  const extra = user.child('as-user-extra');
  if (name) {
    return { user: name, uid, groups, extra: Object.fromEntries(extra.keys().map((key) => [key, extra.strings(key)])) };
  }
  if (uid || groups.length || extra.keys().length) user.fail('as', 'is required to impersonate a uid, group or extra');
  return undefined;
}

function readExecPlugin(exec: Fields, directory: string): ExecPlugin {
  const command = exec.string('command') ?? exec.fail('command', 'is required');
  const apiVersion = exec.string('apiVersion') ?? '';
  if (!EXEC_VERSIONS.includes(apiVersion)) exec.fail('apiVersion', `must be ${EXEC_VERSIONS.join(' or ')}`);
  if (exec.string('interactiveMode') === 'Always')
    exec.fail('interactiveMode', 'cannot be Always: there is no terminal');
  const variables = exec
    .items('env')
    .map((item) => [item.string('name') ?? item.fail('name', 'is required'), item.string('value') ?? ''] as const);
  return {
    apiVersion,
    // A bare name is looked up on PATH.
    command: command.includes(sep) ? resolve(directory, command) : command,
    args: exec.strings('args'),
    env: Object.fromEntries(variables),
    provideClusterInfo: exec.boolean('provideClusterInfo') ?? false,
    installHint: exec.string('installHint'),
  };
}

function readPemSource(fields: Fields, key: string, directory: string): PemSource | undefined {
  const [file, encoded] = [fields.string(key), fields.string(`${key}-data`)];
  if (file && encoded) fields.fail(key, `cannot be used with ${key}-data`);
  if (!encoded) return file ? { file: resolve(directory, file) } : undefined;
  const data = Buffer.from(encoded, 'base64').toString();
  return data.includes('-----BEGIN ') ? { data } : fields.fail(`${key}-data`, 'must be PEM text in base64');
}
