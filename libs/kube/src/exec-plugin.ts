import { execFile } from 'node:child_process';
import { promisify, stripVTControlCharacters } from 'node:util';
import type { Connection, ExecPlugin } from './connection.ts';

/** Every request waits for the plugin, so one that hangs must end. */
const EXEC_TIMEOUT_MS = 30_000;
/** The cause comes last, after any usage text or stack trace. */
const QUOTED_CHARACTERS = 1000;

export interface ExecCredential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Errors quote the plugin's stderr, which is meant for people, and never its stdout, which may be a credential. */
export async function runExecPlugin(plugin: ExecPlugin, connection: Connection, ca?: string): Promise<ExecCredential> {
  const { apiVersion, command, args } = plugin;
  const cluster = {
    server: connection.server,
    'tls-server-name': connection.trust.serverName,
    'insecure-skip-tls-verify': connection.trust.insecure,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': connection.trust.proxyUrl,
  };
  const spec = { interactive: false, cluster: plugin.provideClusterInfo ? cluster : undefined };
  const info = JSON.stringify({ kind: 'ExecCredential', apiVersion, spec });
  const env = { ...process.env, ...plugin.env, KUBERNETES_EXEC_INFO: info };

  const running = promisify(execFile)(command, args, { env, timeout: EXEC_TIMEOUT_MS, killSignal: 'SIGKILL' });
  running.child.stdin?.end();
  const { stdout, stderr } = await running.catch(
    (error: { code?: string | number; signal?: string; stderr?: string }) => {
      const missing = `was not found${plugin.installHint ? `: ${plugin.installHint}` : ''}`;
      throw new Error(
        `exec plugin ${command} ${error.code === 'ENOENT' ? missing : `failed: ${error.code ?? error.signal}`}${quote(error.stderr)}`,
      );
    },
  );

  const status = readStatus(stdout, apiVersion);
  if (status?.token || (status?.clientCertificateData && status.clientKeyData)) return status;
  throw new Error(
    `exec plugin ${command} printed no ${apiVersion} ExecCredential with a token or a certificate and key${quote(stderr)}`,
  );
}

function quote(stderr = ''): string {
  const text = stripVTControlCharacters(stderr).trim().slice(-QUOTED_CHARACTERS).replace(/\s+/g, ' ');
  return text && `: ${text}`;
}

function readStatus(output: string, apiVersion: string): ExecCredential | undefined {
  try {
    const printed = JSON.parse(output) as { apiVersion?: string; status?: ExecCredential };
    return printed.apiVersion === apiVersion ? printed.status : undefined;
  } catch {
    return undefined;
  }
}
