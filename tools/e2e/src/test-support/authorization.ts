import { join } from 'node:path';
import { scratch, type Certificates } from '@usher/testing';

/** A Webhook entry of an AuthorizationConfiguration, for Usher or kube-apiserver, with a kubeconfig for `server`. */
export function webhookAuthorizer(name: string, server: string, tls: Certificates, fields: object = {}) {
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { server, 'certificate-authority': tls.files.ca } }],
    users: [{ name: 'u', user: { 'client-certificate': tls.files.clientCert, 'client-key': tls.files.clientKey } }],
  };
  const kubeConfigFile = join(scratch({ kubeconfig: JSON.stringify(kubeconfig) }), 'kubeconfig');
  const webhook = {
    timeout: '20s',
    subjectAccessReviewVersion: 'v1',
    matchConditionSubjectAccessReviewVersion: 'v1',
    failurePolicy: 'Deny',
    connectionInfo: { type: 'KubeConfigFile', kubeConfigFile },
    ...fields,
  };
  return { type: 'Webhook', name, webhook };
}

export const UNCACHED = { cacheAuthorizedRequests: false, cacheUnauthorizedRequests: false };
export const RBAC = { type: 'RBAC', name: 'rbac' };

export const authorizationConfig = (...authorizers: object[]) =>
  JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AuthorizationConfiguration', authorizers });

export const authorizationFile = (...authorizers: object[]) =>
  join(scratch({ 'authorization.yaml': authorizationConfig(...authorizers) }), 'authorization.yaml');

export const authorizationPolicy = (name: string, decision: string, expression: string) => ({
  apiVersion: 'usher/v1',
  kind: 'AuthorizationPolicy',
  metadata: { name },
  spec: { decision, reason: `Because of ${name}.`, matchConditions: [{ name: 'only', expression }] },
});

export const accessReview = (spec: object, version = 'v1') => ({
  body: { apiVersion: `authorization.k8s.io/${version}`, kind: 'SubjectAccessReview', spec },
});

/** A ClusterRoleBinding, for a subject such as `{kind: 'User', name: 'jane'}`. */
export const grant = (role: string, subject: { kind: string; name: string; namespace?: string }) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  metadata: { name: `${role}-${subject.name}` },
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
  subjects: [subject],
});
