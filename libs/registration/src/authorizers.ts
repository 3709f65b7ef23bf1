import { posix } from 'node:path';
import { reachOf } from '@usher/authorization';
import { authorizationOf } from '@usher/dialects/usher';
import type { Configuration } from '@usher/manifests';
import { needsOf, type Access } from './access.ts';
import { decidableRequests } from './conditions.ts';
import { CONTROL_PLANE_GROUPS, CONTROL_PLANE_USERS, listLiteral, type Exemptions } from './exemptions.ts';
import { usernameOf, type Files, type Target } from './target.ts';

/** Well within the 5 s in which a controller must renew its lease, even if Usher's address drops every packet. */
const LENIENT_TIMEOUT_SECONDS = 2;
const LOCAL_TIMEOUT_SECONDS = 5;
const MAX_TIMEOUT_SECONDS = 30;

const ON_RESOURCE = 'has(request.resourceAttributes) && request.resourceAttributes';

/** Only what Usher's role grants, so that impersonating Usher gets past no other rule. */
function ownRequests(configuration: Configuration, access: Access): string {
  const granted = needsOf(configuration, access).permissions.flatMap(({ resources }) => resources);
  return [
    `request.user == ${JSON.stringify(usernameOf(access.identity))} && (has(request.resourceAttributes) ?`,
    `request.resourceAttributes.resource in ${listLiteral(granted)} &&`,
    "(request.resourceAttributes.verb in ['get', 'list', 'watch'] ||",
    "request.resourceAttributes.resource == 'subjectaccessreviews')",
    ": request.nonResourceAttributes.path.startsWith('/api'))",
  ].join('\n');
}

/** An administrator can pose as any of these, so impersonation and changes to admission objects never count. */
function essentialRequests({ namespaces, users, controlPlane }: Exemptions): string | undefined {
  const accounts = namespaces.map((namespace) => `system:serviceaccounts:${namespace}`);
  const alternatives = [
    controlPlane && `request.user in ${CONTROL_PLANE_USERS}`,
    controlPlane && `request.groups.exists(g, g in ${CONTROL_PLANE_GROUPS})`,
    controlPlane && "(has(request.nonResourceAttributes) && request.nonResourceAttributes.verb == 'get')",
    users.length > 0 && `request.user in ${listLiteral(users)}`,
    namespaces.length > 0 && `request.groups.exists(g, g in ${listLiteral(accounts)})`,
    namespaces.length > 0 && `(${ON_RESOURCE}.namespace in ${listLiteral(namespaces)})`,
  ].filter(Boolean);
  if (alternatives.length === 0) return undefined;
  return [
    `(${alternatives.join(' ||\n')}) &&`,
    `!(${ON_RESOURCE}.verb.startsWith('impersonate')) &&`,
    `!(${ON_RESOURCE}.group == 'admissionregistration.k8s.io' &&`,
    "!(request.resourceAttributes.verb in ['get', 'list', 'watch']))",
  ].join('\n');
}

function kubeconfig({ name, endpoint, caBundle }: Target<{ url: string }>): object {
  const cluster = { server: `${endpoint.url}/authorize`, ...(caBundle && { 'certificate-authority-data': caBundle }) };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user: {} }],
  };
}

/**
 * kube-apiserver's AuthorizationConfiguration, and the kubeconfig that it names in `directory`. Usher is listed twice,
 * for requests that exclude each other: those that are exempt or that no rule denies go on to RBAC while Usher is down.
 */
export function authorizationFiles(
  configuration: Configuration,
  target: Target<{ url: string }>,
  access: Access,
  directory: string,
): Files {
  const rules = reachOf(authorizationOf(configuration));
  if (rules.length === 0) throw new Error('the files hold no authorization rule and no authorizer');
  const kubeconfigName = `${target.name}.kubeconfig`;
  const remoteMs = (configuration.authorization?.authorizers ?? []).map(({ webhook }) => webhook.timeoutMs);
  const neededSeconds = LOCAL_TIMEOUT_SECONDS + Math.ceil(remoteMs.reduce((sum, each) => sum + each, 0) / 1000);
  const timeout = Math.min(neededSeconds, MAX_TIMEOUT_SECONDS);
  // A remembered answer would outlive a change to the object. Zero means the default, so this is the shortest.
  const ttl = rules.some((rule) => rule.readsOldObject) ? '1ns' : '30s';
  const notOwn = `!(${ownRequests(configuration, access)})`;

  const entry = (name: string, failurePolicy: string, seconds: number, ...conditions: string[]): object => ({
    type: 'Webhook',
    name,
    webhook: {
      timeout: `${seconds}s`,
      failurePolicy,
      authorizedTTL: ttl,
      unauthorizedTTL: ttl,
      subjectAccessReviewVersion: 'v1',
      connectionInfo: { type: 'KubeConfigFile', kubeConfigFile: posix.join(directory, kubeconfigName) },
      matchConditionSubjectAccessReviewVersion: 'v1',
      matchConditions: [...conditions, notOwn].map((expression) => ({ expression })),
    },
  });

  const denying = rules.filter((rule) => rule.canDeny);
  const essential = essentialRequests(target.exemptions);
  const strict = [decidableRequests(denying), ...(essential ? [`!(${essential})`] : [])];
  const notStrict = `!(${strict.map((each) => `(${each})`).join(' &&\n')})`;
  const lenient = entry(
    `${target.name}-lenient`,
    'NoOpinion',
    LENIENT_TIMEOUT_SECONDS,
    decidableRequests(rules),
    notStrict,
  );
  const entries =
    denying.length > 0
      ? [entry(target.name, 'Deny', timeout, ...strict), lenient]
      : [entry(target.name, 'NoOpinion', LENIENT_TIMEOUT_SECONDS, decidableRequests(rules))];
  const authorizers = [{ type: 'Node', name: 'node' }, ...entries, { type: 'RBAC', name: 'rbac' }];
  return {
    'authorization-configuration.yaml': [
      { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AuthorizationConfiguration', authorizers },
    ],
    [kubeconfigName]: [kubeconfig(target)],
  };
}
