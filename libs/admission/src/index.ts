export { compileAdmission, type AdmissionEngine, type Phase } from './engine.ts';
export type {
  BindingDescription,
  FailurePolicy,
  HookDescription,
  MatchCondition,
  MatchCriteria,
  Plugin,
  Rule,
  Tier,
  ValidationAction,
} from './hooks.ts';
export type { ExplainedValue, Outcome, TraceStep, Violation } from './outcome.ts';
export type {
  AdmissionObserver,
  AdmissionOptions,
  Authorize,
  EnforcementAction,
  ErrorType,
  HookActivity,
  ObserveCheck,
  ObserveConditions,
} from './ports.ts';
export { InvalidReviewError, readReview, type IncomingReview } from './read-review.ts';
export { buildResponse } from './response.ts';
export type { MaybePromise, ReviewContext } from './stage.ts';
export type { CallWasm, WasmObserver, WasmOptions, WasmResult, WasmSample } from './wasm/index.ts';
export type { CallWebhook, WebhookObserver, WebhookOptions, WebhookResult, WebhookSample } from './webhooks/index.ts';
