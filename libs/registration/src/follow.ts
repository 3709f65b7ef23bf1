import type { KubeObject } from '@usher/api';
import { messageOf } from '@usher/basics';
import { startInformer, type ApiClient, type Informer } from '@usher/kube';
import { readStaticRegistration, registeredIn, WEBHOOK_CONFIGURATIONS, type Registered } from './live.ts';

const STATIC_POLL_MS = 5000;

/** Usher's registration, as kube-apiserver has it now. */
export interface FollowedRegistration {
  /** Undefined until it has been read, and while it cannot be. */
  readonly registered: Registered | undefined;
  /** The objects that it is made of, in the same case. A static registration has none. */
  readonly objects: readonly KubeObject[] | undefined;
  readonly failure: string | undefined;
  stop(): Promise<void>;
}

/** `onChange` is called whenever any field of the result may have changed, but never before this returns. */
export function followRegistration(
  client: ApiClient | undefined,
  { registrationName: name, staticRegistration }: { registrationName: string; staticRegistration?: string },
  onChange: () => void,
): FollowedRegistration {
  if (staticRegistration) return followFile(staticRegistration, name, onChange);
  const options = { fieldSelector: `metadata.name=${name}`, onChange, onError: onChange };
  const informers: Informer[] = client
    ? WEBHOOK_CONFIGURATIONS.map((each) => startInformer(client, each, options))
    : [];
  const objects = (): KubeObject[] | undefined =>
    client && informers.every(({ synced, failure }) => synced && !failure)
      ? informers.flatMap((informer) => informer.list())
      : undefined;
  return {
    get objects() {
      return objects();
    },
    get registered() {
      const known = objects();
      return known && registeredIn(known);
    },
    get failure() {
      return informers.find(({ failure }) => failure)?.failure?.message;
    },
    stop: async () => void (await Promise.all(informers.map((informer) => informer.stop()))),
  };
}

function followFile(file: string, name: string, onChange: () => void): FollowedRegistration {
  const state = {
    registered: undefined as Registered | undefined,
    objects: undefined,
    failure: undefined as string | undefined,
    stop: async () => clearInterval(timer),
  };
  const read = (): void =>
    void readStaticRegistration(file, name)
      .then(
        (registered) => Object.assign(state, { registered, failure: undefined }),
        (error: unknown) => Object.assign(state, { registered: undefined, failure: messageOf(error) }),
      )
      .then(onChange);
  const timer = setInterval(read, STATIC_POLL_MS);
  read();
  return state;
}
