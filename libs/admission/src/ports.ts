import type { ClusterView, Inventory, SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';
import type { MaybePromise } from '@usher/basics';
import type { ReviewContext } from './context.ts';
import type { FailurePolicy, HookDescription } from './hooks.ts';
import type { Answerer } from './topics.ts';

/** Answers CEL's `authorizer`. A rejection, or an `evaluationError`, makes an errored decision. */
export type Authorize = (
  spec: SubjectAccessReviewSpec,
  context: ReviewContext,
) => MaybePromise<SubjectAccessReviewStatus>;

/** The values of upstream's labels `enforcement_action` and `error_type`. */
export type EnforcementAction = 'allow' | 'deny' | 'warn' | 'audit';
export type ErrorType = 'no_error' | 'invalid_error' | 'compile_error' | 'out_of_budget' | 'internal_error';

/** One sample of upstream's `check_total` and `check_duration_seconds`. */
export type ObserveCheck = (action: EnforcementAction, errorType: ErrorType, seconds: number) => void;

export type ObserveConditions = (result: 'matched' | 'excluded' | 'error', operation: string, seconds: number) => void;

/** Plain counters that the engine adds to. */
export interface HookActivity {
  /** Requests that the hook matched. */
  evaluated: number;
  /** Requests that it refused. */
  denied: number;
  /** Requests on which it erred, warned, failed under `Audit`, changed the object or was excused. Absent for none. */
  erred?: number;
  warned?: number;
  audited?: number;
  mutated?: number;
  excepted?: number;
  /** How many runs were timed, and their total. CEL policies are sampled; every call of a backend counts. */
  timed: number;
  seconds: number;
}

/** Each method is called once per hook while compiling, so that a request never looks up labels. */
export interface AdmissionObserver {
  /** As upstream, a validating policy reports only validations that fail or err; a mutating one, each mutation. */
  policy?(hook: HookDescription, binding: string): ObserveCheck;
  /** Called only for hooks that have matchConditions. */
  matchConditions?(hook: HookDescription): ObserveConditions;
  activity?(hook: HookDescription): HookActivity;
  /** Unlike the others, called for each request that the exception excused. */
  exception?(name: string): void;
}

export interface AdmissionOptions {
  /** Without one, a namespace has only its name label and no custom resource is known. */
  readonly cluster?: ClusterView;
  /** Without one, every decision of `authorizer` is errored and not allowed. */
  readonly authorize?: Authorize;
  /** Answers `inventoryOf`. Without one, each such look-up is the error of the hook that asks. */
  readonly inventory?: Inventory;
  /** For every other topic that hooks look up. One that has no answerer is the error of the hook that asks. */
  readonly answerers?: readonly Answerer[];
  /** Milliseconds since 1970. */
  readonly clock?: () => number;
  /** The hooks that run at all. The default is every one. */
  readonly runs?: (hook: HookDescription) => boolean;
  readonly observer?: AdmissionObserver;
  /** What becomes of requests while the API tier has never loaded. `Fail`, the default, refuses them. */
  readonly unloadedApiTier?: FailurePolicy;
  /**
   * Generates every policy's code while compiling, in slices. Otherwise the first request that a policy matches does
   * that, which suits a command, but would stop a server for as long as all its policies take.
   */
  readonly eager?: boolean;
}
