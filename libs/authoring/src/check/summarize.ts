import { fullName, type HookDecision, type TraceStep, type Violation } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { extended } from '@usher/basics';
import type { JsonObject } from '@usher/json';
import { apiVersionOf, select } from '@usher/objects';
import { diff } from '@usher/patch';
import type { Locate } from '../entries.ts';
import { needsRegistries } from '../outside.ts';
import type { Policies } from '../policies.ts';
import { redactPair } from '../redact.ts';
import { oneLine } from '../text.ts';
import type { Judgement } from './judge.ts';
import { objectDiff } from './object-diff.ts';
import type { Finding, Mutation, Result, Step, Subject } from './result.ts';

export function subjectOf({ kind, name, namespace, object, oldObject }: AdmissionRequest): Subject {
  const [metadata = {}] = select(object ?? oldObject ?? {}, 'metadata');
  return {
    apiVersion: apiVersionOf(kind),
    kind: kind.kind,
    name: name || String(metadata.name || metadata.generateName || ''),
    namespace: (kind.kind !== 'Namespace' && namespace) || undefined,
  };
}

export function strongestAction({ actions }: Violation): Finding['action'] {
  return actions.includes('Deny') ? 'Deny' : actions.includes('Warn') ? 'Warn' : 'Audit';
}

function findingOf(policies: Policies, violation: Violation, trace: readonly TraceStep[]): Finding {
  const { hook, binding, cause, message, hint, expression, field, ofPod, existing } = violation;
  const step = trace.find(
    (each) =>
      each.type === 'validation' && each.hook === hook && each.binding === binding && each.expression === expression,
  );
  return {
    policy: fullName(hook),
    binding,
    action: strongestAction(violation),
    cause,
    message,
    hint,
    expression,
    source: hook && policies.locate(hook, field, violation.origin),
    values: step?.type === 'validation' ? step.values : undefined,
    ofPod,
    existing,
  };
}

function mutationOf(request: AdmissionRequest, policy: string, ...states: [JsonObject, JsonObject]): Mutation {
  const [before, after] = redactPair(request, ...states);
  return { policy, patch: diff(before, after), diff: objectDiff(before, after) };
}

const describeIgnored = (message = ''): string => `failed, and its failurePolicy ignores that: ${message}`;

function describeStep(step: TraceStep): string {
  switch (step.type) {
    case 'matched':
      return 'matched';
    case 'skipped':
      return `skipped: ${step.reason}`;
    case 'ignored':
      return describeIgnored(step.message);
    case 'validation':
      return `validations[${step.index}] ${step.result === 'error' ? 'erred' : step.result}: ${oneLine(step.expression)}`;
    case 'mutated':
      return step.round ? 'changed the object when it was invoked again' : 'changed the object';
  }
}

const stepOf = (step: TraceStep): Step => ({
  policy: fullName(step.hook),
  binding: step.binding,
  text: describeStep(step),
});

type Outcomes = Pick<Result, 'excepted' | 'ignored' | 'passed' | 'leftOut'>;

/** What became of each hook, other than its objections. */
function outcomesOf(hooks: readonly HookDecision[]): Outcomes {
  const { excepted, ignored }: Pick<Outcomes, 'excepted' | 'ignored'> = { excepted: [], ignored: [] };
  const [passed, leftOut, others] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const { hook, binding, evaluation, action, message, exception } of hooks) {
    const policy = fullName(hook);
    (evaluation === 'passed' ? passed : others).add(policy);
    if (evaluation === 'skipped') leftOut.add(policy);
    else if (exception !== undefined) excepted.push({ policy, binding, exception, message });
    else if (evaluation === 'error' && action === 'none')
      ignored.push({ policy, binding, text: describeIgnored(message) });
  }
  for (const policy of others) passed.delete(policy);
  return { excepted, ignored, passed: [...passed], leftOut: [...leftOut] };
}

function summarizeOne(
  policies: Policies,
  { request, outcome }: Judgement,
  explain: boolean,
): Omit<Result, 'object' | 'pod'> {
  // The trace only adds detail: the objects around a mutation, and whatever `explain` asks for.
  const { trace } = outcome;
  const { excepted, ignored, passed, leftOut } = outcomesOf(outcome.hooks);
  const asking = outcome.leftOut.filter(needsRegistries);
  return {
    operation: request.operation,
    allowed: outcome.allowed,
    message: outcome.status?.message,
    violations: outcome.violations.map((violation) => findingOf(policies, violation, trace)),
    excepted,
    warnings: outcome.warnings,
    ignored,
    mutations: trace.flatMap((step) =>
      step.type === 'mutated' ? mutationOf(request, fullName(step.hook), step.before, step.after) : [],
    ),
    passed,
    leftOut,
    ...(asking.length > 0 && { needRegistries: [...new Set(asking.map(fullName))] }),
    explanation: explain ? trace.map(stepOf) : undefined,
  };
}

/** Whether the workload's own verdict already holds all that is wrong with its Pod. */
function isAllSaid({ outcome: own }: Judgement, { outcome: pod }: Judgement): boolean {
  const isSaid = ({ hook, binding, message }: Violation): boolean =>
    own.violations.some(
      (each) => each.ofPod && each.hook === hook && each.binding === binding && each.message === message,
    );
  return !own.allowed && pod.violations.length > 0 && pod.violations.every(isSaid);
}

export interface Origin {
  locate?: Locate;
  uid?: string | undefined;
  explain?: boolean | undefined;
}

export function summarize(policies: Policies, [own, pod]: [Judgement, Judgement?], origin: Origin): Result[] {
  const { locate, uid, explain = false } = origin;
  const object = extended(subjectOf(own.request), { uid });
  const results = [{ object, pod: false, position: locate?.(), ...summarizeOne(policies, own, explain) }];
  if (!pod || isAllSaid(own, pod)) return results;
  const position = locate?.(
    object.kind === 'CronJob' ? ['spec', 'jobTemplate', 'spec', 'template'] : ['spec', 'template'],
  );
  const consequence =
    own.outcome.allowed && !pod.outcome.allowed
      ? `the ${object.kind} would be stored, and its Pods refused: --workloads refuses it at once`
      : undefined;
  return [...results, { object, pod: true, position, consequence, ...summarizeOne(policies, pod, explain) }];
}
