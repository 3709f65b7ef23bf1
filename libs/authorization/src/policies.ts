import type { ResourceAttributes } from '@usher/api';
import { CelError, type Value } from '@usher/cel';
import type { NamedExpression, Resource } from '@usher/manifests';
import { compileConditions, evaluateConditions, type Condition, type ConditionError } from './conditions.ts';
import type { AuthorizerMetrics, MetricsFactory } from './metrics.ts';
import type { Question } from './question.ts';
import { changesStoredObjects, type ReadStored } from './stored-objects.ts';
import { asError, deniers, joinErrors, NO_OPINION, type Denier, type Verdict } from './verdict.ts';

/** A rule of any kind that decides without a call, as it is written. */
export interface LocalRule extends Resource {
  spec: { matchConditions: NamedExpression[]; decision: 'Allow' | 'Deny'; reason?: string };
}

export interface Policy {
  readonly kind: string;
  readonly name: string;
  readonly conditions: readonly Condition[];
  readonly verdict: Verdict;
  readonly metrics: AuthorizerMetrics;
}

export interface Policies {
  readonly denies: readonly Policy[];
  readonly allows: readonly Policy[];
  readonly readStored: ReadStored | undefined;
}

/** What is left to do once the request alone has said all that it can. */
interface Pending {
  readonly denies: Policy[];
  allows: Policy[];
  /** An Allow that holds whatever is stored. */
  allowed?: Policy;
  readonly errors: Error[];
}

/**
 * Stands for an object that has not been read. CEL gets past an error only where its value cannot matter, as in
 * `error && false`, so a condition that gives true or false with this would give the same with any object.
 */
const UNREAD = new CelError('oldObject has not been read');

export function compilePolicy({ kind, metadata: { name }, spec }: LocalRule, metrics?: MetricsFactory): Policy {
  const fallback = `${spec.decision === 'Deny' ? 'denied' : 'allowed'} by ${kind} ${JSON.stringify(name)}`;
  const verdict = { decision: spec.decision, reason: spec.reason || fallback };
  deniers.set(verdict, { plugin: kind, name });
  return {
    kind,
    name,
    conditions: compileConditions('authorizationPolicyCondition', spec.matchConditions),
    verdict,
    metrics: metrics?.(kind, name) ?? {},
  };
}

/** Every Deny, then every Allow. Not a promise unless the decision depends on what is stored. */
export function decideLocally(
  policies: Policies,
  question: Question,
  waiting: { readonly signal: AbortSignal },
): Verdict | Promise<Verdict> {
  const attributes = question.spec.resourceAttributes;
  const stored = changesStoredObjects(attributes);
  let uses = 0;
  const unread = (): CelError => (uses++, UNREAD);
  const bindings = { request: question.request, oldObject: stored ? unread : null };
  const pending: Pending = { denies: [], allows: [], errors: [] };

  for (const policy of policies.denies) {
    const usesBefore = uses;
    const { excluded, errors } = evaluateConditions(policy.conditions, bindings);
    if (excluded) continue;
    if (errors.length && uses > usesBefore) pending.denies.push(policy);
    else return decide(policy, conditionFailure(policy, errors));
  }
  for (const policy of policies.allows) {
    const usesBefore = uses;
    const { excluded, errors } = evaluateConditions(policy.conditions, bindings);
    if (excluded) continue;
    if (!errors.length) {
      pending.allowed = policy;
      pending.allows = [];
      break;
    }
    if (uses > usesBefore) pending.allows.push(policy);
    else pending.errors.push(asError(conditionFailure(policy, errors)));
  }
  if (!stored || (!pending.denies.length && !pending.allows.length)) return conclude(pending);
  return decideByStored(pending, question.request, attributes, policies.readStored, waiting.signal);
}

/** A Deny needs to hold for any one object. An Allow needs at least one, and must hold for all. */
async function decideByStored(
  pending: Pending,
  request: Value,
  attributes: ResourceAttributes,
  readStored: ReadStored | undefined,
  signal: AbortSignal,
): Promise<Verdict> {
  // CEL's errors quote values, and this text reaches the requester and the logs.
  const secret = !attributes.group && attributes.resource === 'secrets';
  let seen = false;
  try {
    if (!readStored) throw new Error('Usher has no cluster: give it --kubeconfig or --in-cluster');
    for await (const oldObject of readStored(attributes, signal)) {
      seen = true;
      const bindings = { request, oldObject };
      for (const policy of pending.denies) {
        const { excluded, errors } = evaluateConditions(policy.conditions, bindings);
        if (!excluded) return decide(policy, conditionFailure(policy, errors, secret));
      }
      pending.allows = pending.allows.filter((policy) => {
        const { excluded, errors } = evaluateConditions(policy.conditions, bindings);
        if (!excluded && errors.length) pending.errors.push(asError(conditionFailure(policy, errors, secret)));
        return !excluded && !errors.length;
      });
      if (!pending.denies.length && !pending.allows.length) break;
    }
  } catch (cause) {
    const failed = (policy: Policy): Error => failure(policy, `could not read oldObject: ${asError(cause).message}`);
    const [deny] = pending.denies;
    if (deny) return decide(deny, failed(deny));
    return conclude({ ...pending, errors: [...pending.errors, ...pending.allows.map(failed)] });
  }
  return conclude({ ...pending, allowed: pending.allowed ?? (seen ? pending.allows[0] : undefined) });
}

function conclude({ allowed, errors }: Pending): Verdict {
  if (allowed) return decide(allowed);
  return errors.length ? { ...NO_OPINION, error: joinErrors(errors) } : NO_OPINION;
}

function decide({ verdict, metrics }: Policy, error?: Error): Verdict {
  metrics.decided?.(verdict.decision === 'Allow' ? 'allowed' : 'denied');
  if (!error) return verdict;
  const erred = { decision: verdict.decision, reason: `${verdict.reason} (${error.message})`, error };
  deniers.set(erred, deniers.get(verdict) as Denier);
  return erred;
}

function conditionFailure(policy: Policy, [first]: readonly ConditionError[], secret = false): Error | undefined {
  if (!first) return undefined;
  return failure(
    policy,
    `erred in condition ${JSON.stringify(first.condition.name)}${secret ? '' : `: ${first.message}`}`,
  );
}

function failure({ kind, name }: Policy, what: string): Error {
  return new Error(`${kind} ${JSON.stringify(name)} ${what}`);
}
