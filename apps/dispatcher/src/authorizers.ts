import { failureOf, openReviewClient, type HttpsReviewClient } from '@usher/authorization';
import { messageOf } from '@usher/basics';
import type { Incoming } from '@usher/bus';
import type { AuthorizerReply, AuthorizerRequest } from '@usher/fleet';
import { readKubeconfig } from '@usher/kube';
import type { Configuration } from '@usher/manifests';
import { traced } from '@usher/service';

/** One version's connections to remote authorizers. */
export interface Authorizers {
  /** Makes one attempt. */
  call(request: AuthorizerRequest, incoming: Incoming): Promise<AuthorizerReply>;
  close(): Promise<void>;
}

/** Reads each kubeconfig, and rejects if one is unusable: the version is then refused, and the last one stays. */
export async function openAuthorizers({ authorization }: Pick<Configuration, 'authorization'>): Promise<Authorizers> {
  const clients = new Map<string, HttpsReviewClient & { timeoutMs: number }>();
  const close = async (): Promise<void> => void (await Promise.all([...clients.values()].map((each) => each.close())));

  for (const { name, webhook } of authorization?.authorizers ?? []) {
    try {
      const connection = (await readKubeconfig(webhook.kubeConfigFile)).connection();
      const client = await openReviewClient(connection, webhook.subjectAccessReviewVersion);
      clients.set(name, { ...client, timeoutMs: webhook.timeoutMs });
    } catch (cause) {
      await close();
      throw new Error(`authorizer ${JSON.stringify(name)}: ${messageOf(cause)}`, { cause });
    }
  }

  return {
    close,
    async call({ name, spec }, { headers: parent, signal }) {
      const client = clients.get(name);
      if (!client) throw new Error(`this version has no authorizer ${JSON.stringify(name)}`);
      const span = { parent, kind: 'client', attributes: { 'usher.authorizer': name } } as const;
      return traced('call authorizer', span, (headers) =>
        client.ask(spec, { signal, headers, timeoutMs: client.timeoutMs }),
      ).then(
        (status) => ({ status }),
        (error: unknown) => ({ failure: failureOf(error) }),
      );
    },
  };
}
