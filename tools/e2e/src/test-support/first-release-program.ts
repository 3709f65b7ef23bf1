// A program written against the first release's package. It must still compile, and print the same.
import { readFile } from 'node:fs/promises';
import * as usher from 'usher';
import * as authorization from 'usher/authorization';
import type { ClusterView, Configuration, HookActivity, Loaded, Outcome } from 'usher';

export {
  InvalidReviewError,
  buildResponse,
  compileAdmission,
  configurationFromText,
  formatProblem,
  loadConfiguration,
  objectsView,
  parseJson,
  readReview,
  stringifyJson,
  type AdmissionEngine,
  type AdmissionObserver,
  type AdmissionOptions,
  type AdmissionRequest,
  type AdmissionResponse,
  type Authorize,
  type BindingDescription,
  type CallWasm,
  type CallWebhook,
  type ClusterView,
  type Configuration,
  type EnforcementAction,
  type ErrorType,
  type ExplainedValue,
  type FailurePolicy,
  type HookActivity,
  type HookDescription,
  type IncomingReview,
  type Json,
  type JsonObject,
  type Loaded,
  type MatchCondition,
  type MatchCriteria,
  type MaybePromise,
  type ObserveCheck,
  type ObserveConditions,
  type Outcome,
  type Phase,
  type Plugin,
  type Problem,
  type ReviewContext,
  type Rule,
  type Sources,
  type Tier,
  type TraceStep,
  type ValidationAction,
  type Violation,
  type WasmObserver,
  type WasmOptions,
  type WasmResult,
  type WasmSample,
  type WebhookObserver,
  type WebhookOptions,
  type WebhookResult,
  type WebhookSample,
} from 'usher/engine';
export {
  CelError,
  EXPRESSION_COST_LIMIT,
  LazyFields,
  Struct,
  Suspension,
  authorizerValue,
  compile,
  createEnvironment,
  formatValue,
  isError,
  resourceCheckValue,
  sameType,
  settle,
  toJson,
  type Authorize as CelAuthorize,
  type AuthorizerAnswer,
  type AuthorizerQuestion,
  type AuthorizerResource,
  type AuthorizerUser,
  type Bindings,
  type Compilation,
  type Environment,
  type EnvironmentOptions,
  type Issue,
  type Meter,
  type Program,
  type Result,
  type Trace,
  type TraceStep as CelTraceStep,
  type Type,
  type Value,
  typeName,
  typeNameOf,
  types,
} from 'usher/cel';
export {
  CallError,
  DEFAULT_RETRY_BACKOFF,
  InvalidAccessReviewError,
  WebhookAuthorizer,
  accessCheck,
  compileChain,
  failureOf,
  openReviewClient,
  parseKubeconfig,
  reachOf,
  readAccessReview,
  readFromCluster,
  statusOf,
  type AccessCheck,
  type Attempt,
  type AuthorizationSource,
  type AuthorizerMetrics,
  type CallFailure,
  type CallResult,
  type Cancellation,
  type Chain,
  type ChainContext,
  type ChainOptions,
  type Clock,
  type Decision,
  type HttpsReviewClient,
  type MetricsFactory,
  type Reach,
  type ReadStored,
  type RetryBackoff,
  type ReviewClient,
  type ReviewVersion,
  type Rules,
  type SubjectAccessReviewSpec,
  type SubjectAccessReviewStatus,
  type Verdict,
  type WebhookAuthorizerOptions,
  writeAnswer,
} from 'usher/authorization';

const { configuration, partial, documents, problems, failed, unreadable, locate, problemAt } =
  await usher.loadConfiguration({ manifests: 'policies.yaml' });
const loaded: Loaded = { configuration, partial, documents, problems, failed, unreadable, locate, problemAt };
const [policy, ...others] = loaded.partial.validatingPolicies;
console.log(loaded.locate(policy, ['spec'])?.line !== undefined, policy.spec.failurePolicy);

const byHand: Configuration = {
  validatingPolicies: [policy, ...others],
  validatingBindings: partial.validatingBindings,
  mutatingPolicies: [],
  mutatingBindings: [],
  validatingWebhooks: [],
  mutatingWebhooks: [],
  wasmPolicies: [],
  authorizationPolicies: [],
  hashes: {},
  kubeConfigFiles: {},
};
export const urls = byHand.mutatingWebhooks.flatMap(({ webhooks = [] }) =>
  webhooks.map((each) => new URL(each.clientConfig.url)),
);

const activities: HookActivity[] = [];
const activity = () => activities[activities.push({ evaluated: 0, denied: 0, timed: 0, seconds: 0 }) - 1];
const cluster: ClusterView = usher.objectsView([]);
const engine = await usher.compileAdmission(byHand, {
  cluster,
  observer: { activity },
  authorize: () => ({ allowed: false }),
  unloadedApiTier: 'Ignore',
  eager: true,
});
const { request } = usher.readReview(usher.parseJson(await readFile('review.json', 'utf8')));
const { allowed, status, violations, warnings, auditAnnotations, object, leftOut, trace } = await engine.review(
  request,
  'admit',
  { trace: 'steps' },
);
const outcome: Outcome = { allowed, status, violations, warnings, auditAnnotations, object, leftOut, trace };
console.log(
  usher.buildResponse(request, outcome, 'validate', '1').allowed,
  violations[0].hook?.plugin,
  trace[0].type,
  activities.filter(({ denied }) => denied === 1).length,
);

const chain = await authorization.compileChain({
  authorizationPolicies: [
    {
      apiVersion: 'usher/v1',
      kind: 'AuthorizationPolicy',
      metadata: { name: 'nobody', labels: {} },
      spec: { decision: 'Deny', matchConditions: [{ name: 'all', expression: 'true' }] },
    },
  ],
});
console.log((await chain.authorize({ user: 'alice', nonResourceAttributes: { verb: 'get', path: '/' } })).decision);
