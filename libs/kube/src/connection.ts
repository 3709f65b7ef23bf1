/** PEM text, or the absolute path of a file that holds it. */
export type PemSource = { data: string } | { file: string };

/** How a server is reached and recognised. Without `ca`, the system's roots are trusted. */
export interface Trust {
  ca?: PemSource;
  serverName?: string;
  insecure?: boolean;
  proxyUrl?: string;
}

export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args: string[];
  env: Record<string, string>;
  provideClusterInfo: boolean;
  installHint?: string;
}

/** A kubeconfig's user. `{}` is anonymous. Never log one. */
export interface Credentials {
  token?: string;
  tokenFile?: string;
  certificate?: { cert: PemSource; key: PemSource };
  basic?: { username: string; password: string };
  impersonate?: { user: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
  exec?: ExecPlugin;
}

export interface Connection {
  /** An http or https URL, which may have a path. */
  server: string;
  trust: Trust;
  credentials: Credentials;
}
