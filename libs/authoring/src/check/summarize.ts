import { fullName, type TraceStep, type Violation } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import type { JsonObject } from '@usher/json';
import type { Position } from '@usher/manifests';
import { apiVersionOf, select } from '@usher/objects';
import { diff } from '@usher/patch';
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
    source: hook && policies.locate(hook, field),
    values: step?.type === 'validation' ? step.values : undefined,
    ofPod,
    existing,
  };
}

function mutationOf(request: AdmissionRequest, policy: string, ...states: [JsonObject, JsonObject]): Mutation {
  const [before, after] = redactPair(request, ...states);
  return { policy, patch: diff(before, after), diff: objectDiff(before, after) };
}

function describeStep(step: TraceStep): string {
  switch (step.type) {
    case 'matched':
      return 'matched';
    case 'skipped':
      return `skipped: ${step.reason}`;
    case 'ignored':
      return `failed, and its failurePolicy ignores that: ${step.message}`;
    case 'validation':
      return `validations[${step.index}] ${step.result === 'error' ? 'erred' : step.result}: ${oneLine(step.expression)}`;
    case 'mutated':
      return step.round ? 'changed the object when it was invoked again' : 'changed the object';
  }
}

function summarizeOne(
  policies: Policies,
  { request, outcome }: Judgement,
  explain: boolean,
): Omit<Result, 'object' | 'pod'> {
  const { trace } = outcome;
  const stepOf = (step: TraceStep): Step => ({
    policy: fullName(step.hook),
    binding: step.binding,
    text: describeStep(step),
  });
  const violations = outcome.violations.map((violation) => findingOf(policies, violation, trace));
  const ignored = trace.filter(({ type }) => type === 'ignored').map(stepOf);
  const excepted = outcome.hooks.flatMap(({ hook, binding, exception, message }) =>
    exception === undefined ? [] : [{ policy: fullName(hook), binding, exception, message }],
  );
  const leftOut = [...new Set(outcome.leftOut.map(fullName))];
  const passed = new Set(trace.filter(({ type }) => type === 'matched').map(({ hook }) => fullName(hook)));
  for (const name of [...leftOut, ...[...violations, ...ignored, ...excepted].map(({ policy }) => policy)])
    passed.delete(name);
  return {
    operation: request.operation,
    allowed: outcome.allowed,
    message: outcome.status?.message,
    violations,
    excepted,
    warnings: outcome.warnings,
    ignored,
    mutations: trace.flatMap((step) =>
      step.type === 'mutated' ? mutationOf(request, fullName(step.hook), step.before, step.after) : [],
    ),
    passed: [...passed],
    leftOut,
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
  locate?: (path?: string[]) => Position;
  uid?: string | undefined;
  explain?: boolean | undefined;
}

export function summarize(policies: Policies, [own, pod]: [Judgement, Judgement?], origin: Origin): Result[] {
  const { locate, uid, explain = false } = origin;
  const object = { ...subjectOf(own.request), uid };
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
