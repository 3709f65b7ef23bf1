// Judges the Pod that a workload's controller would ask for, so that the workload's author hears of it at once.
import type { AdmissionRequest } from '@usher/api';
import { jsonEqual, type JsonObject } from '@usher/json';
import { atMutatingStage, atValidatingStage, podOf, select } from '@usher/objects';
import { mutatingLinks, runLinks, validatingLinks, type Link } from '../chain.ts';
import type { Failure } from '../decision.ts';
import type { HookDescription } from '../hooks.ts';
import { HookIndex, type MayMatch } from '../matching/hook-index.ts';
import type { Review } from '../review.ts';
import type { Stage } from '../stage.ts';
import { refusal } from '../statuses.ts';
import { MIDDLE_WORKLOADS, WORKLOADS, type Reach } from './rules.ts';

const POD = { group: '', version: 'v1', kind: 'Pod' };
const PODS = { group: '', version: 'v1', resource: 'pods' };
const NEW_POD = { resource: PODS, operation: 'CREATE' } as AdmissionRequest;

/** Gives the link that judges a workload's Pod by the wanted hooks of these stages, if there are any. */
export type PodJudge = (stages: readonly Stage[], wanted: MayMatch) => Link | undefined;

const templateOf = (workload: JsonObject): JsonObject | undefined =>
  select(workload, workload.kind === 'CronJob' ? 'spec.jobTemplate.spec.template' : 'spec.template')[0];

/** Scaling, labelling or deleting a workload makes no new kind of Pod. */
function bringsNewPods({ resource, subResource, object, oldObject }: AdmissionRequest): boolean {
  if (WORKLOADS.get(resource.resource) !== resource.group || subResource || !object) return false;
  return !oldObject || !jsonEqual(templateOf(object) ?? null, templateOf(oldObject) ?? null);
}

function podRequestOf({ uid, namespace, dryRun, object }: AdmissionRequest): AdmissionRequest | undefined {
  const metadata = { ...select(object as JsonObject, 'metadata')[0], ...(namespace && { namespace }) };
  const derived = podOf({ ...object, metadata });
  if (!derived) return undefined;
  return {
    uid,
    kind: POD,
    resource: PODS,
    requestKind: POD,
    requestResource: PODS,
    namespace,
    operation: 'CREATE',
    userInfo: derived.userInfo,
    object: atMutatingStage(derived.pod),
    oldObject: null,
    dryRun,
    options: { kind: 'CreateOptions', apiVersion: 'meta.k8s.io/v1' },
  };
}

function named(request: AdmissionRequest, object: JsonObject): AdmissionRequest {
  const name = select(object, 'metadata')[0]?.name;
  return { ...request, object, ...(typeof name === 'string' && { name }) };
}

/** The real Pod will be believed about a ReplicaSet's or Job's owner, so that claim is checked here. */
function reviewOfPod(workload: Review, request: AdmissionRequest): Review {
  const review = workload.derive(request);
  const isMiddle = MIDDLE_WORKLOADS.includes(workload.request.resource.resource);
  if (isMiddle) review.lineage = [...review.lineage.slice(0, 1), ...workload.lineage];
  return review;
}

function blamingPod({ current }: Review, failure: Failure): Failure {
  const { status, warning } = failure;
  const { kind } = current.kind;
  const pods = `the Pods of this ${kind}`;
  return {
    ...failure,
    ofPod: true,
    status: status && {
      ...status,
      ...refusal(
        current,
        status.code ?? 403,
        status.reason ?? 'Forbidden',
        `${pods} would be refused: ${status.message}`,
      ),
    },
    warning: warning && `for ${pods}: ${warning}`,
  };
}

export function createPodJudge(
  all: readonly Stage[],
  hooks: readonly HookDescription[],
  reach: (hook: HookDescription) => Reach | undefined,
): PodJudge {
  const seesNewPods = new HookIndex(hooks, (mayMatch) => mayMatch).planFor(NEW_POD);
  const mutators = all.filter(({ phase, place }) => phase === 'mutate' && place !== 'webhooks');
  const mutate = mutatingLinks(mutators, (hook) => hook.onlyIn !== 'background' && seesNewPods(hook));
  const mutated = new WeakMap<Review, AdmissionRequest | undefined>();

  /** A mutator's refusal is left for the Pod itself to meet. */
  async function mutatedPod(workload: Review): Promise<AdmissionRequest | undefined> {
    const request = podRequestOf(workload.current);
    if (!request) return undefined;
    const review = reviewOfPod(workload, named(request, request.object as JsonObject));
    await runLinks(review, mutate);
    return named(request, atValidatingStage(review.object as JsonObject));
  }

  /** The hooks from which the real Pod would be excused only because the workload has a borrowed name. */
  function borrowedFrom(workload: Review, pod: AdmissionRequest): MayMatch {
    const [believed, checked] = [workload.derive(pod), reviewOfPod(workload, pod)];
    return (hook) => believed.isExcused(hook) && !checked.isExcused(hook);
  }

  return (stages, wanted) => {
    const reaching = (kind: Reach): Set<HookDescription> =>
      new Set(
        stages.flatMap(({ units }) =>
          units.flatMap(({ description: hook }) => (wanted(hook) && reach(hook) === kind ? [hook] : [])),
        ),
      );
    const [always, ifBorrowed] = [reaching('all'), reaching('borrowers')];
    if (always.size + ifBorrowed.size === 0) return undefined;
    const usual = validatingLinks(stages, (hook) => always.has(hook));

    async function judge(workload: Review, mayBorrow: boolean): Promise<void> {
      if (!mutated.has(workload)) mutated.set(workload, await mutatedPod(workload));
      const pod = mutated.get(workload);
      if (!pod) return;
      const isBorrowed = mayBorrow && borrowedFrom(workload, pod);
      const links = isBorrowed
        ? validatingLinks(stages, (hook) => always.has(hook) || (ifBorrowed.has(hook) && isBorrowed(hook)))
        : usual;
      const review = reviewOfPod(workload, pod);
      await runLinks(review, links);
      workload.ledger.adopt(review.ledger, (failure) => blamingPod(workload, failure));
    }

    return (workload) => {
      if (!bringsNewPods(workload.current)) return;
      const isMiddle = MIDDLE_WORKLOADS.includes(workload.request.resource.resource);
      const mayBorrow = isMiddle && ifBorrowed.size > 0;
      if (mayBorrow || always.size > 0) return judge(workload, mayBorrow);
    };
  };
}
