import type { JsonObject } from '@usher/json';
import type { Status } from '@usher/api';
import type { Path } from '@usher/manifests';
import type { HookDescription, Source, ValidationAction } from './hooks.ts';

/** One objection of one hook. It refuses the request if its actions hold `Deny`. */
export interface Violation {
  /** Absent when the engine itself objects, as it does to a reserved name. */
  readonly hook?: HookDescription;
  readonly binding?: string;
  readonly actions: readonly ValidationAction[];
  /** `error` when the hook could not judge, so that its failurePolicy decided. */
  readonly cause: 'verdict' | 'error';
  /** The hook's own words, without the "… denied request:" of the status. */
  readonly message: string;
  /** What to do about it. Kept out of the message, which stays kube-apiserver's. */
  readonly hint?: string;
  readonly expression?: string;
  /** Where the expression is in its policy, such as `spec.validations[0].expression`. */
  readonly field?: string;
  /** Where its cause is written, when that is not in the hook's own resource. `offset` is within the string there. */
  readonly origin?: { readonly source: Source; readonly path: Path; readonly offset?: number };
  /** The objection is to the Pod that the workload would create. */
  readonly ofPod?: boolean;
  /** It only warns, because the old object failed in the same way. */
  readonly existing?: boolean;
}

/** A violation with its effects in the format's own words. They stand or fall with it. */
export interface Failure extends Violation {
  /** The answer, if the actions hold `Deny`. The default has only the message. */
  readonly status?: Status;
  readonly warning?: string;
  readonly annotation?: readonly [key: string, value: string];
  readonly properties?: HookDecision['properties'];
}

export interface ExplainedValue {
  /** A part of the failed expression. */
  readonly expression: string;
  /** Its value as text, shortened. Hidden when the request is for a Secret. */
  readonly value: string;
}

export type TraceStep = { readonly hook: HookDescription; readonly binding?: string } & (
  | { readonly type: 'matched' }
  | { readonly type: 'skipped'; readonly reason: string }
  /** An error that `failurePolicy: Ignore` let through. */
  | { readonly type: 'ignored'; readonly message: string }
  | {
      readonly type: 'validation';
      readonly index: number;
      readonly expression: string;
      readonly result: 'passed' | 'failed' | 'error';
      /** Only with `trace: 'values'`, and never for a pass. */
      readonly values?: readonly ExplainedValue[];
    }
  /** The objects are whole: hide a Secret's values before showing them. */
  | { readonly type: 'mutated'; readonly round: 0 | 1; readonly before: JsonObject; readonly after: JsonObject }
);

/** What one hook made of one request. An error that was let through never looks like a pass. */
export interface HookDecision {
  /** Absent when the engine itself objects. */
  readonly hook: HookDescription | undefined;
  readonly binding?: string;
  readonly evaluation: 'passed' | 'failed' | 'error' | 'skipped' | 'excepted';
  readonly action: 'none' | 'audit' | 'warn' | 'deny' | 'mutate';
  /** May quote the object, and so a Secret. */
  readonly message?: string;
  /** What excused it. */
  readonly exception?: string;
  /** The exception asks to be reported as a pass. */
  readonly reportsPass?: boolean;
  /** For its result in a PolicyReport. They may quote the object too. */
  readonly properties?: Readonly<Record<string, string>>;
}

/** The one record of a review. The answer, the metrics, the log and the reports are views of it. */
export interface Decision {
  readonly allowed: boolean;
  /** One for each failure, ignored error and mutation, and then one for each other hook that ran. */
  readonly hooks: readonly HookDecision[];
  /** Set on a denial: the first failure, with every denial in `details.causes`. */
  readonly status: Status | undefined;
  readonly violations: readonly Violation[];
  /** Uncut, without repeats. */
  readonly warnings: readonly string[];
  /** Under upstream's keys. */
  readonly auditAnnotations: ReadonlyMap<string, string>;
  /** The object after every mutation: the request's own, by identity, when nothing changed. */
  readonly object: JsonObject | null;
  /** The webhooks that matched but were not called, because of `skipWebhooks`. */
  readonly leftOut: readonly HookDescription[];
  /** Empty unless the context asks for it. */
  readonly trace: readonly TraceStep[];
}
