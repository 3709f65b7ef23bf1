import type { Credentials } from './connection.ts';
import type { Kubeconfig } from './kubeconfig.ts';

/** The credentials that kube-apiserver would send to an admission webhook. `{}` is anonymous. */
export function webhookCredentials(kubeconfig: Kubeconfig | undefined, url: URL): Credentials {
  for (const name of userNames(url)) {
    const credentials = kubeconfig?.user(name);
    if (credentials) return credentials;
  }
  return kubeconfig?.currentUser() ?? {};
}

function userNames({ hostname, port }: URL): string[] {
  const targets = port ? [`${hostname}:${port}`] : [`${hostname}:443`, hostname.replace(/^\[|\]$/g, '')];
  return [...targets.flatMap(withWildcards), '*'];
}

/** `a.b.c`, `*.b.c`, `*.c` */
function withWildcards(target: string): string[] {
  return target.split('.').map((_label, i, labels) => (i === 0 ? target : ['*', ...labels.slice(i)].join('.')));
}
