import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OBJECTS } from './workloads.ts';

export type Post = (route: string, review: object) => Promise<unknown>;

export const DEPLOYER = 'system:serviceaccount:delivery:deployer';

function admission(): [route: string, review: object] {
  const object = OBJECTS[Math.floor(Math.random() * OBJECTS.length)] as (typeof OBJECTS)[number];
  const { apiVersion, kind, metadata } = object;
  const type = { group: apiVersion === 'v1' ? '' : 'apps', version: 'v1' };
  const request = {
    ...{ uid: randomUUID(), operation: 'CREATE', name: metadata.name, namespace: metadata.namespace, object },
    ...{ kind: { ...type, kind }, resource: { ...type, resource: `${kind.toLowerCase()}s` } },
    userInfo: { username: DEPLOYER },
  };
  return ['/admit', { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }];
}

function shellInProd(): [route: string, review: object] {
  const resourceAttributes = {
    verb: 'create',
    namespace: 'prod',
    resource: 'pods',
    subresource: 'exec',
    name: 'ledger-0',
  };
  const spec = { user: 'developer', groups: ['developers'], resourceAttributes };
  return ['/authorize', { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec }];
}

/** A few reviews a second, in slow waves, one at a time. */
export async function sendTraffic(post: Post): Promise<never> {
  for (;;) {
    await post(...(Math.random() < 0.02 ? shellInProd() : admission())).catch(() => undefined);
    await sleep(1000 / (7 + 4 * Math.sin(Date.now() / 9000)), undefined, { ref: false });
  }
}
