// The declared types of the variables that kube-apiserver gives to expressions.
import { types, type Type } from '@usher/cel';

const { bool, dyn, int, list, map, object, string, timestamp } = types;

const strings = (...names: string[]): Record<string, Type> => Object.fromEntries(names.map((name) => [name, string]));
const user = { uid: string, groups: list(string), extra: map(string, list(string)) };

const groupVersionKind = object('kubernetes.GroupVersionKind', strings('group', 'version', 'kind'));
const groupVersionResource = object('kubernetes.GroupVersionResource', strings('group', 'version', 'resource'));

export const admissionRequestType = object('kubernetes.AdmissionRequest', {
  ...strings('subResource', 'requestSubResource', 'name', 'namespace', 'operation'),
  kind: groupVersionKind,
  resource: groupVersionResource,
  requestKind: groupVersionKind,
  requestResource: groupVersionResource,
  userInfo: object('kubernetes.UserInfo', { ...user, username: string }),
  dryRun: bool,
  options: dyn,
});

export const namespaceType = object('kubernetes.Namespace', {
  metadata: object('kubernetes.NamespaceMetadata', {
    // `UID` is upstream's spelling, though no object has such a key.
    ...strings('name', 'generateName', 'namespace', 'UID', 'resourceVersion'),
    labels: map(string, string),
    annotations: map(string, string),
    creationTimestamp: timestamp,
    deletionTimestamp: timestamp,
    deletionGracePeriodSeconds: int,
    generation: int,
    finalizers: list(string),
  }),
  spec: object('kubernetes.NamespaceSpec', { finalizers: list(string) }),
  status: object('kubernetes.NamespaceStatus', {
    phase: string,
    conditions: list(
      object('kubernetes.NamespaceCondition', {
        ...strings('status', 'type', 'message', 'reason'),
        lastTransitionTime: timestamp,
      }),
    ),
  }),
});

const selector = {
  rawSelector: string,
  requirements: list(object('kubernetes.SelectorRequirement', { key: string, operator: string, values: list(string) })),
};

export const subjectAccessReviewType = object('kubernetes.SubjectAccessReviewSpec', {
  ...user,
  user: string,
  resourceAttributes: object('kubernetes.ResourceAttributes', {
    ...strings('namespace', 'verb', 'group', 'version', 'resource', 'subresource', 'name'),
    fieldSelector: object('kubernetes.FieldSelectorAttributes', selector),
    labelSelector: object('kubernetes.LabelSelectorAttributes', selector),
  }),
  nonResourceAttributes: object('kubernetes.NonResourceAttributes', strings('path', 'verb')),
});
