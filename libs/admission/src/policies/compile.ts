import type { AdmissionPolicy, AdmissionPolicyBinding, Parameters } from '@usher/manifests';
import type { Compiler, Expression, Scope } from '../expressions/compiler.ts';
import type { Conditions } from '../expressions/conditions.ts';
import type { BindingDescription, HookDescription, Tier, ValidationAction } from '../hooks.ts';
import { messageOf } from '@usher/basics';
import type { Matcher } from '../matching/matcher.ts';
import type { AdmissionObserver, HookActivity, ObserveCheck } from '../ports.ts';
import type { MaybePromise } from '../stage.ts';
import { compileParameters, parametersOf, type KnownParameters, type ParameterSource } from './parameters.ts';

export interface PolicySetup {
  readonly compiler: Compiler;
  readonly observer: AdmissionObserver | undefined;
  readonly eager: boolean | undefined;
  pause(): MaybePromise<void>;
}

/** Bindings find their policy within their own tier, so a stored object can neither replace nor bind a static one. */
export interface PolicyTier<P extends AdmissionPolicy> {
  readonly tier: Tier;
  readonly policies: readonly P[];
  readonly bindings: readonly AdmissionPolicyBinding[];
  readonly parameters: readonly Parameters[];
}

/** The part of a policy that is particular to validating or to mutating. */
export interface PolicyBody {
  readonly expressions: readonly Expression[];
  readonly description: Pick<HookDescription, 'validations' | 'reinvocationPolicy'>;
}

export interface CompiledPolicy<Body> {
  readonly matcher: Matcher;
  readonly scope: Scope;
  readonly conditions: Conditions | undefined;
  /** Undefined for a policy that cannot run at all; `problem` then says why. */
  readonly body: Body | undefined;
  readonly problem: string | undefined;
}

/** A policy with one of its bindings: the unit that a stage runs. */
export interface BoundPolicy<Body> {
  readonly description: HookDescription;
  readonly policy: CompiledPolicy<Body>;
  readonly binding: string;
  /** A fault of the policy itself is reported once, with its first binding. */
  readonly isFirst: boolean;
  readonly matcher: Matcher | undefined;
  readonly parameters: ParameterSource;
  readonly actions: readonly ValidationAction[];
  readonly observe: ObserveCheck | undefined;
  readonly activity: HookActivity | undefined;
}

export interface CompiledPolicies<Body> {
  /** With those that have no binding. */
  readonly descriptions: HookDescription[];
  readonly bound: BoundPolicy<Body>[];
}

type CompileBody<P, Body> = (policy: P, scope: Scope) => Body;

const EVERYTHING = { resourceRules: [{ operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] }] };

export async function compilePolicies<P extends AdmissionPolicy, Body extends PolicyBody>(
  tiers: readonly PolicyTier<P>[],
  compileBody: CompileBody<P, Body>,
  setup: PolicySetup,
): Promise<CompiledPolicies<Body>> {
  const compiled: CompiledPolicies<Body> = { descriptions: [], bound: [] };
  for (const tier of tiers) {
    const bindingsOf = groupByPolicy(tier.bindings);
    for (const resource of tier.policies) {
      const parts = compileParts(resource, tier, compileBody, setup.compiler);
      const bindings: BindingParts[] = [];
      for (const binding of bindingsOf.get(resource.metadata.name) ?? []) {
        bindings.push(compileBinding(binding, parts.parameters, setup.compiler));
        await setup.pause();
      }
      const description = describe(resource, tier.tier, parts, bindings);
      if (description.problem && tier.tier === 'static') {
        throw new Error(`${description.plugin} "${description.name}": ${description.problem}`);
      }
      if (setup.eager && bindings.length > 0) await prepare(parts, setup);
      compiled.descriptions.push(description);
      for (const each of bind(description, parts, bindings, setup.observer)) compiled.bound.push(each);
      await setup.pause();
    }
  }
  return compiled;
}

async function prepare({ scope, conditions, body }: PolicyParts<PolicyBody>, { pause }: PolicySetup): Promise<void> {
  const expressions = [...conditions.map(({ expression }) => expression), ...(body?.expressions ?? [])];
  for (const { program } of [...scope.variables.values(), ...expressions]) {
    try {
      program?.prepare();
    } catch {
      // A request meets the same fault again, as this policy's error. It must not keep the others from loading.
    }
    await pause();
  }
}

function groupByPolicy(bindings: readonly AdmissionPolicyBinding[]): Map<string, AdmissionPolicyBinding[]> {
  const groups = new Map<string, AdmissionPolicyBinding[]>();
  for (const binding of bindings) {
    // A stored object may be broken in any way.
    const name = binding.spec?.policyName;
    const group = groups.get(name);
    if (group) group.push(binding);
    else groups.set(name, [binding]);
  }
  return groups;
}

interface PolicyParts<Body> extends Omit<CompiledPolicy<Body>, 'conditions'> {
  readonly match: HookDescription['match'];
  readonly conditions: Conditions['conditions'];
  readonly parameters: KnownParameters | undefined;
}

/** Never throws. What could not be compiled becomes the policy's error, for the requests that it might match. */
function compileParts<P extends AdmissionPolicy, Body extends PolicyBody>(
  resource: P,
  tier: PolicyTier<P>,
  compileBody: CompileBody<P, Body>,
  compiler: Compiler,
): PolicyParts<Body> {
  let match: HookDescription['match'] = EVERYTHING;
  try {
    const { matchConstraints, paramKind, variables = [], matchConditions = [] } = resource.spec;
    const resourceRules = matchConstraints?.resourceRules;
    if (!resourceRules?.length) throw new Error('policy contained no match constraints, a required field');
    // With a broken selector, the rules still say which requests the policy cannot concern.
    compiler.matcher({ resourceRules }, 'nothing');
    match = { resourceRules };
    const matcher = compiler.matcher(matchConstraints, 'nothing');
    match = matchConstraints;
    const parameters = paramKind && parametersOf(paramKind, tier.parameters);
    if (typeof parameters === 'string') throw new Error(parameters);

    const scope = compiler.scope(variables, paramKind !== undefined);
    const conditions = matchConditions.map(({ name, expression }) => ({
      name,
      expression: scope.compile('matchCondition', expression),
    }));
    return { match, matcher, scope, conditions, parameters, body: compileBody(resource, scope), problem: undefined };
  } catch (thrown) {
    const [matcher, scope] = [compiler.matcher(match, 'nothing'), compiler.scope([], false)];
    return {
      match,
      matcher,
      scope,
      conditions: [],
      parameters: undefined,
      body: undefined,
      problem: messageOf(thrown),
    };
  }
}

interface BindingParts extends Pick<BoundPolicy<never>, 'matcher' | 'parameters'> {
  readonly description: BindingDescription;
}

function compileBinding(
  { metadata: { name }, spec }: AdmissionPolicyBinding,
  known: KnownParameters | undefined,
  compiler: Compiler,
): BindingParts {
  const match = spec.matchResources;
  const validationActions = 'validationActions' in spec ? spec.validationActions : undefined;
  const description = { name, ...(match && { match }), ...(validationActions && { validationActions }) };
  let matcher: Matcher | undefined;
  try {
    matcher = match && compiler.matcher(match, 'all');
    return { description, matcher, parameters: compileParameters(known, spec.paramRef) };
  } catch (thrown) {
    return { description, matcher, parameters: () => messageOf(thrown) };
  }
}

function describe(
  { kind, metadata, spec }: AdmissionPolicy,
  tier: Tier,
  { match, matcher, scope, conditions, body, problem: fatal }: PolicyParts<PolicyBody>,
  bindings: readonly BindingParts[],
): HookDescription {
  const expressions = [...conditions.map(({ expression }) => expression), ...(body?.expressions ?? [])];
  const problem = fatal ?? scope.problem ?? expressions.find((expression) => expression.problem)?.problem;
  return {
    plugin: kind,
    name: metadata.name,
    tier,
    failurePolicy: spec?.failurePolicy === 'Ignore' ? 'Ignore' : 'Fail',
    match,
    ...(spec?.matchConditions && { matchConditions: spec.matchConditions }),
    ...body?.description,
    bindings: bindings.map(({ description }) => description),
    // matchConditions never see the namespace.
    readsNamespace: [matcher, ...bindings.map((each) => each.matcher), ...(body?.expressions ?? [])].some(
      (part) => part?.readsNamespace,
    ),
    usesAuthorizer: expressions.some((expression) => expression.usesAuthorizer),
    ...(problem && { problem }),
  };
}

function bind<Body>(
  description: HookDescription,
  { matcher, scope, conditions, body, problem }: PolicyParts<Body>,
  bindings: readonly BindingParts[],
  observer: AdmissionObserver | undefined,
): BoundPolicy<Body>[] {
  const policy: CompiledPolicy<Body> = {
    matcher,
    scope,
    conditions:
      conditions.length > 0 ? { conditions, scope, observe: observer?.matchConditions?.(description) } : undefined,
    body,
    problem,
  };
  const activity = observer?.activity?.(description);
  return bindings.map(({ description: { name, validationActions }, matcher, parameters }, index) => ({
    description,
    policy,
    binding: name,
    isFirst: index === 0,
    matcher,
    parameters,
    actions: validationActions?.length ? validationActions : ['Deny'],
    observe: observer?.policy?.(description, name),
    activity,
  }));
}
