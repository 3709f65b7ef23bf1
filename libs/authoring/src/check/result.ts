import type { Classification, ExplainedValue, ValidationAction } from '@usher/admission';
import type { Operation } from '@usher/api';
import type { Position, Problem } from '@usher/manifests';
import type { PatchStep } from '@usher/patch';
import type { Place } from '../entries.ts';

export interface Subject {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string | undefined;
  /** Only of an object that is stored in a cluster. */
  uid?: string | undefined;
}

export interface Finding {
  policy: string;
  binding?: string | undefined;
  /** The strongest of the binding's actions. */
  action: ValidationAction;
  /** `error` when the policy could not judge, so that its failurePolicy decided. */
  cause: 'verdict' | 'error';
  message: string;
  /** What to do about an error. */
  hint?: string | undefined;
  expression?: string | undefined;
  /** Where the expression, or else the policy, is written. */
  source?: Position | undefined;
  values?: readonly ExplainedValue[] | undefined;
  /** The objection is to the workload's Pod. */
  ofPod?: boolean | undefined;
  /** It only warns, because the old object failed in the same way. */
  existing?: boolean | undefined;
}

/** A failure or a mutation that an exception held back. */
export interface Excepted {
  policy: string;
  binding?: string | undefined;
  exception: string;
  message?: string | undefined;
}

export interface Mutation {
  policy: string;
  patch: PatchStep[];
  /** Lines of a unified diff of the object as YAML. */
  diff: string[];
}

export interface Step {
  policy: string;
  binding?: string | undefined;
  text: string;
}

/** The verdict on one request. */
export interface Result {
  object: Subject;
  /** Whether the verdict is on the Pod that the object would create. */
  pod: boolean;
  position?: Place | undefined;
  operation: Operation;
  allowed: boolean;
  /** The denial, as the client would get it. */
  message?: string | undefined;
  /** For a Pod that is denied although its workload is not. */
  consequence?: string | undefined;
  violations: Finding[];
  excepted: Excepted[];
  /** As the client would get them, so those of `violations` too. */
  warnings: readonly string[];
  /** Errors that `failurePolicy: Ignore` let through. */
  ignored: Step[];
  mutations: Mutation[];
  /** The policies that ran and had no objection. */
  passed: string[];
  /** The webhooks that matched and were not called. */
  leftOut: string[];
  /** Those among `leftOut` that are no webhooks, but would have asked a registry, DNS or a server. */
  needRegistries?: string[];
  explanation?: Step[] | undefined;
}

export type Summary = Record<'allowed' | 'denied' | 'warned' | 'mutated' | 'errors', number>;

/** What is known once every result has been handed on. */
export interface Conclusion {
  summary: Summary;
  /** How many of the results are on workloads' Pods. */
  pods: number;
  /** Input that could not be judged. */
  problems: Problem[];
  /** About input that was judged all the same, such as a field that a cluster drops. */
  warnings: Problem[];
  notes: string[];
  /** By the policy's name. */
  classifications?: ReadonlyMap<string, Classification>;
}

export interface Report extends Conclusion {
  results: Result[];
}

export function describeSubject({ kind, namespace, name }: Subject): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export const describeResult = ({ object, pod }: Result): string =>
  `${pod ? 'the Pod of ' : ''}${describeSubject(object)}`;

export const describePosition = ({ file, line }: Position): string => `${file}:${line}`;

/** The warnings that no violation accounts for, such as a webhook's. */
export function otherWarnings({ warnings, violations }: Result): string[] {
  return warnings.filter(
    (text) => !violations.some(({ policy, message }) => text.includes(policy) && text.endsWith(message)),
  );
}
