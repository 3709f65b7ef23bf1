import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, ROOT } from './files.ts';

type Fixture = 'pod-security.yaml' | 'pod-security.rego' | 'pod-allowed.json' | 'pod-denied.json';
type Fields = Record<string, unknown>;

/** Twelve Pod rules in CEL and in Rego, and the reviews that a kube-apiserver sent for a good and a bad Pod. */
export const fixturePath = (name: Fixture): string => join(ROOT, 'tools/testing/fixtures', name);
export const fixture = (name: Fixture): string => readFileSync(fixturePath(name), 'utf8');

/** The Pod of one of the two reviews, as a client would create it. */
export function fixturePod(which: 'allowed' | 'denied', name: string, namespace = 'default'): Fields {
  const { object } = JSON.parse(fixture(`pod-${which}.json`)).request;
  const metadata = { name, namespace, labels: object.metadata.labels };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: object.spec };
}

/** The AdmissionRequest that creates a small Pod. `object` and `request` override fields of each. */
export function podRequest(object: Fields = {}, request: Fields = {}): Fields {
  return {
    uid: randomUUID(),
    kind: { group: '', version: 'v1', kind: 'Pod' },
    resource: { group: '', version: 'v1', resource: 'pods' },
    name: 'web',
    namespace: 'default',
    operation: 'CREATE',
    userInfo: { username: 'jane', groups: ['developers', 'system:authenticated'] },
    object: {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'web', namespace: 'default' },
      spec: { containers: [{ name: 'app', image: 'registry.example.com/app:1.0.0' }] },
      ...object,
    },
    oldObject: null,
    ...request,
  };
}

export const POD_RULE = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['pods'] };

/** The text of a static policy on Pods with one validation, and of its Deny binding. `spec` overrides the policy's. */
export function podPolicy(name: string, expression: string, message = name, spec: Fields = {}): string {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: `${name}.static.k8s.io` } };
  return documents(
    {
      ...head,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints: { resourceRules: [POD_RULE] }, validations: [{ expression, message }], ...spec },
    },
    {
      ...head,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: head.metadata.name, validationActions: ['Deny'] },
    },
  );
}
