// Turns an object into the requests that a cluster would make of it, and runs them through the chain.
import type { Decision, Phase } from '@usher/admission';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import type { AdmissionRequest, KubeObject, UserInfo } from '@usher/api';
import {
  apiVersionOf,
  asStored,
  atMutatingStage,
  atValidatingStage,
  BUILT_IN_RESOURCES,
  groupVersion,
  builtInType,
  podOf,
  UID,
  unmutatedAtValidatingStage,
  type Fault,
} from '@usher/objects';
import type { ResourceType } from '../cluster.ts';
import type { Policies } from '../policies.ts';

export const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE'] as const;
const DEFAULT_USER = 'usher-check';

export type Manifest = KubeObject & { metadata: JsonObject };

export interface Attempt {
  operation: (typeof OPERATIONS)[number];
  userInfo: UserInfo;
  /** For an object that names none. */
  namespace?: string | undefined;
  /** What an update replaces. The default is the object itself. */
  oldObject?: Manifest | undefined;
  /** The object is already in a cluster: it is validated as it stands. */
  stored?: boolean | undefined;
  explain?: boolean | undefined;
  /** Hears of each field of the object that the server would drop or refuse. */
  onFault?: ((fault: Fault) => void) | undefined;
}

export interface Judgement {
  request: AdmissionRequest;
  outcome: Decision;
}

/** The server adds `system:authenticated` to whoever has a name, and a service account's groups follow from its own. */
export function userOf(username = DEFAULT_USER, groups: readonly string[] = []): UserInfo {
  const [, namespace] = /^system:serviceaccount:([^:]+):[^:]+$/.exec(username) ?? [];
  const implied = namespace ? ['system:serviceaccounts', `system:serviceaccounts:${namespace}`] : [];
  const known = username === 'system:anonymous' ? 'system:unauthenticated' : 'system:authenticated';
  return { username, groups: [...new Set([...groups, ...implied, known])] };
}

/** Why no cluster that Usher knows of serves the kind. */
export function typeFault(apiVersion: string, kind: string): string | undefined {
  const { group } = groupVersion(apiVersion);
  if (builtInType(apiVersion, kind)) return undefined;
  const refusal = `no cluster serves ${apiVersion} ${kind}`;
  // Only a group with a dot can have custom resources.
  const closed = !group.includes('.');
  const meant = closed && BUILT_IN_RESOURCES.findLast((each) => each.kind.toLowerCase() === kind.toLowerCase());
  if (meant) return `${refusal}: write ${apiVersionOf(meant)} ${meant.kind}`;
  const builtIn = BUILT_IN_RESOURCES.find(
    (each) => each.group === group && each.kind.toLowerCase() === kind.toLowerCase(),
  );
  if (builtIn) return builtIn.kind === kind ? undefined : `${refusal}: write ${builtIn.kind}`;
  return closed || !/^[a-z][a-z\d-]*$/i.test(kind) || !/^([a-z\d.-]+\/)?[a-z][a-z\d-]*$/.test(apiVersion)
    ? refusal
    : undefined;
}

/**
 * The object, or why no cluster would take it. Such an object would match no rule, and so look allowed. With
 * `anyKind`, the caller sees to whether its kind exists.
 */
export function manifestOf(value: Json, anyKind = false): Manifest | string {
  if (!isJsonObject(value)) return 'not a Kubernetes object';
  const { apiVersion, kind, metadata } = value;
  if (typeof kind !== 'string' || !kind) return 'not a Kubernetes object: kind is missing';
  if (typeof apiVersion !== 'string' || !apiVersion) return 'not a Kubernetes object: apiVersion is missing';
  if (kind.endsWith('AccessReview'))
    return `a ${kind} is not for admission: give it to \`usher test\` as an authorize case`;

  const fault = !anyKind && typeFault(apiVersion, kind);
  if (fault) return fault;
  if (!isJsonObject(metadata) || !(metadata.name || metadata.generateName)) return 'metadata.name is missing';
  const mistyped = ['name', 'generateName', 'namespace'].find((key) => typeof (metadata[key] ?? '') !== 'string');
  return mistyped ? `metadata.${mistyped} must be a string: put it in quotes` : (value as Manifest);
}

export const isManifest = (value: Json): value is Manifest => typeof manifestOf(value, true) !== 'string';

function placed(object: Manifest, { namespaced }: ResourceType, fallback = 'default'): Manifest {
  const { namespace, ...metadata } = object.metadata;
  if (namespaced) metadata.namespace = namespace || fallback;
  return { ...object, metadata } as Manifest;
}

function requestFor(
  type: ResourceType,
  attempt: Attempt,
  object: JsonObject | null,
  oldObject: JsonObject | null,
): AdmissionRequest {
  const { group, version } = type;
  const [kind, resource] = [
    { group, version, kind: type.kind },
    { group, version, resource: type.resource },
  ];
  const { name, namespace } = (object ?? oldObject)?.metadata as { name?: string; namespace?: string };
  const { operation, userInfo } = attempt;
  return {
    uid: UID,
    kind,
    resource,
    requestKind: kind,
    requestResource: resource,
    ...(name && { name }),
    ...(namespace && { namespace }),
    // The server reports a namespace as being inside itself.
    ...(!group && type.kind === 'Namespace' && name && { namespace: name }),
    operation,
    userInfo,
    object,
    oldObject,
    dryRun: false,
    options: { kind: `${operation[0]}${operation.slice(1).toLowerCase()}Options`, apiVersion: 'meta.k8s.io/v1' },
  };
}

export async function judgeRequest(
  policies: Policies,
  request: AdmissionRequest,
  phase: Phase,
  explain = false,
  background = false,
): Promise<Judgement> {
  const { engine, callsWebhooks } = policies;
  // Nothing is really written, and a webhook with side effects must be told so.
  const sent = callsWebhooks ? { ...request, dryRun: true } : request;
  const outcome = await engine.review(sent, phase, {
    trace: explain ? 'values' : 'changes',
    background,
    skipWebhooks: !callsWebhooks,
    skipOutside: false,
  });
  return { request, outcome };
}

function joined(first: Decision, second: Decision): Decision {
  return {
    ...second,
    hooks: [...first.hooks, ...second.hooks],
    violations: [...first.violations, ...second.violations],
    warnings: [...new Set([...first.warnings, ...second.warnings])],
    auditAnnotations: new Map([...first.auditAnnotations, ...second.auditAnnotations]),
    leftOut: [...first.leftOut, ...second.leftOut],
    trace: [...first.trace, ...second.trace],
  };
}

const ignore = (): void => {};

async function judgeAlone(policies: Policies, given: Manifest, attempt: Attempt): Promise<Judgement> {
  const type = await policies.cluster.typeOf(given.apiVersion, given.kind);
  const { definition: version, served } = type;
  const { operation, namespace, stored, explain, userInfo, onFault = ignore } = attempt;
  const object = placed(given, type, namespace);
  const storedForm = (manifest: Manifest): JsonObject =>
    stored ? manifest : asStored(placed(manifest, type, namespace), version, { served, onFault: ignore });
  const old = operation === 'CREATE' ? undefined : storedForm(attempt.oldObject ?? object);
  const run = (phase: Phase, shown: JsonObject | null): Promise<Judgement> =>
    judgeRequest(policies, requestFor(type, attempt, shown, old ?? null), phase, explain, stored);

  if (operation === 'DELETE') return run('admit', null);
  if (stored) return run('validate', object);
  const write = { old, version, served, userInfo, onFault };
  if (!policies.mutates) return run('admit', unmutatedAtValidatingStage(object, write));
  const mutating = await run('mutate', atMutatingStage(object, write));
  if (!mutating.outcome.allowed) return mutating;
  const mutated = mutating.outcome.object ?? object;
  const validating = await run('validate', atValidatingStage(mutated, { ...write, onFault: ignore }));
  return { ...validating, outcome: joined(mutating.outcome, validating.outcome) };
}

/** The verdict on the object and, for a workload, on the Pod that its controller would then ask for. */
export async function judgeObject(
  policies: Policies,
  object: Manifest,
  attempt: Attempt,
): Promise<[own: Judgement, pod?: Judgement]> {
  const own = await judgeAlone(policies, object, attempt);
  // A stored ReplicaSet or Job with an owner is a past or present revision of that owner, which is judged itself.
  const derived =
    own.outcome.object && !(attempt.stored && object.metadata.ownerReferences) && podOf(own.outcome.object);
  if (!derived) return [own];
  const { pod, userInfo } = derived;
  return [
    own,
    await judgeAlone(policies, pod as Manifest, { operation: 'CREATE', userInfo, explain: attempt.explain }),
  ];
}
