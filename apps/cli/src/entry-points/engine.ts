// The package's entry point `usher`, also named `usher/engine`. Its configuration has a list for each kind.
import type { AdmissionEngine } from '@usher/admission';
import { fromLists, toLists, type EngineOptions, type ListedConfiguration } from '@usher/dialects';
import type { Loaded as LoadedResources } from '@usher/manifests';
import * as dialects from '@usher/dialects';
import * as sources from '@usher/sources';

export {
  answering,
  buildResponse,
  InvalidReviewError,
  readReview,
  type AdmissionEngine,
  type AdmissionObserver,
  type Authorize,
  type BindingDescription,
  type Decision,
  type EnforcementAction,
  type ErrorType,
  type ExplainedValue,
  type FailurePolicy,
  type HookActivity,
  type HookDecision,
  type HookDescription,
  type IncomingReview,
  type MatchCondition,
  type MatchCriteria,
  type ObserveCheck,
  type ObserveConditions,
  type Outcome,
  type Phase,
  type Plugin,
  type ReviewContext,
  type Rule,
  type TraceStep,
  type ValidationAction,
  type Violation,
} from '@usher/admission';
export { objectsView, type AdmissionRequest, type AdmissionResponse, type ClusterView } from '@usher/api';
export type { MaybePromise } from '@usher/basics';
export type {
  CallWebhook,
  WebhookObserver,
  WebhookOptions,
  WebhookResult,
  WebhookSample,
} from '@usher/dialects/kubernetes';
export type { CallWasm, WasmObserver, WasmOptions, WasmResult, WasmSample } from '@usher/dialects/kubewarden';
export { parseJson, stringifyJson, type Json, type JsonObject } from '@usher/json';
export { formatProblem, type Problem, type Tier } from '@usher/manifests';
export type { Sources } from '@usher/sources';

export type AdmissionOptions = EngineOptions;
export type Configuration = ListedConfiguration;

type LeftOut = 'passedOver' | 'refused';

export interface Loaded
  extends Omit<LoadedResources, 'configuration' | 'partial' | LeftOut>, Partial<Pick<LoadedResources, LeftOut>> {
  /** Undefined when any problem is an error, so that half a configuration can never be used. */
  configuration: Configuration | undefined;
  /** The objects that are valid, whatever the others are. Only for reporting more problems. */
  partial: Configuration;
}

/** Rejects if a hook from a file does not compile. A stored one that does not is loaded with its `problem`. */
export async function compileAdmission(
  configuration: Configuration,
  options: AdmissionOptions = {},
): Promise<AdmissionEngine> {
  return dialects.compileAdmission(fromLists(configuration), { clock: Date.now, ...options });
}

/** The configuration of text that `--manifests` would take. Rejects with the problems when it is invalid. */
export async function configurationFromText(text: string): Promise<Configuration> {
  return toLists(await dialects.configurationFromText(text));
}

export async function loadConfiguration(from: sources.Sources | sources.SourceFiles): Promise<Loaded> {
  const loaded = await sources.loadConfiguration(from);
  const partial = toLists(loaded.partial);
  return { ...loaded, partial, configuration: loaded.configuration && partial };
}
