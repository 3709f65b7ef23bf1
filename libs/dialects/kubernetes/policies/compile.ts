import type {
  AdmissionObserver,
  BindingDescription,
  Compiler,
  Conditions,
  Expression,
  HookActivity,
  HookDescription,
  Matcher,
  ObserveCheck,
  Scope,
  StageSetup,
  ValidationAction,
} from '@usher/admission';
import { extended, messageOf } from '@usher/basics';
import type { Parameters } from '@usher/manifests';
import { repositoryParameters } from '../repository-parameters.ts';
import type { AdmissionPolicy, AdmissionPolicyBinding } from '../resources.ts';
import { describeBinding, describePolicy, EVERYTHING, type WithBindings } from './describe.ts';
import { compileParameters, parametersOf, type KnownParameters, type ParameterSource } from './parameters.ts';

/** The part of a policy that is particular to validating or to mutating. */
export interface PolicyBody {
  readonly expressions: readonly Expression[];
  readonly description: Pick<HookDescription, 'validations' | 'readsRequester'>;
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
  readonly hooks: HookDescription[];
  readonly units: BoundPolicy<Body>[];
}

const NO_PARAMETERS: readonly Parameters[] = [];

type CompileBody<P, Body> = (policy: P, scope: Scope) => Body;

export async function compilePolicies<P extends AdmissionPolicy, Body extends PolicyBody>(
  policies: readonly WithBindings<P>[],
  compileBody: CompileBody<P, Body>,
  setup: StageSetup,
): Promise<CompiledPolicies<Body>> {
  const { configuration, options } = setup;
  const stored = configuration.api?.state === 'loaded' ? configuration.api.parameters : [];
  let own: Parameters[] | undefined;
  const compiled: CompiledPolicies<Body> = { hooks: [], units: [] };
  for (const written of policies) {
    const { policy, bindings } = written;
    let parameters: readonly Parameters[] = NO_PARAMETERS;
    if (policy.spec?.paramKind)
      parameters = policy.tier === 'repository' ? (own ??= repositoryParameters(configuration)) : stored;
    const made = setup.reuse(policy, [parameters, options.eager, ...bindings], () =>
      compilePolicy(written, parameters, compileBody, setup),
    );
    const { description, units } = made instanceof Promise ? await made : made;
    compiled.hooks.push(description);
    for (const unit of units) compiled.units.push(unit);
  }
  return compiled;
}

async function compilePolicy<P extends AdmissionPolicy, Body extends PolicyBody>(
  written: WithBindings<P>,
  parameters: readonly Parameters[],
  compileBody: CompileBody<P, Body>,
  setup: StageSetup,
): Promise<{ description: HookDescription; units: BoundPolicy<Body>[] }> {
  const { compiler, options } = setup;
  const parts = compileParts(written.policy, parameters, compileBody, compiler);
  const bindings: BindingParts[] = [];
  for (const binding of written.bindings) {
    bindings.push(compileBinding(binding, parts.parameters, compiler));
    await setup.pause();
  }
  const description = describe(written, parts, bindings);
  if (description.problem && description.tier === 'static') {
    throw new Error(`${description.plugin} "${description.name}": ${description.problem}`);
  }
  if (options.eager && bindings.length > 0) await prepare(parts, setup);
  await setup.pause();
  return { description, units: bind(description, parts, bindings, options.observer) };
}

async function prepare({ scope, conditions, body }: PolicyParts<PolicyBody>, { pause }: StageSetup): Promise<void> {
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

interface PolicyParts<Body> extends Omit<CompiledPolicy<Body>, 'conditions'> {
  readonly match: HookDescription['match'];
  readonly conditions: Conditions['conditions'];
  readonly parameters: KnownParameters | undefined;
}

/** Never throws. What could not be compiled becomes the policy's error, for the requests that it might match. */
function compileParts<P extends AdmissionPolicy, Body extends PolicyBody>(
  resource: P,
  known: readonly Parameters[],
  compileBody: CompileBody<P, Body>,
  compiler: Compiler,
): PolicyParts<Body> {
  let match: HookDescription['match'] = EVERYTHING;
  try {
    const { matchConstraints, paramKind, variables = [], matchConditions = [] } = resource.spec;
    const resourceRules = matchConstraints?.resourceRules;
    if (!resourceRules?.length) throw new Error('policy contained no match constraints, a required field');
    let matcher: Matcher;
    try {
      matcher = compiler.matcher(matchConstraints, 'nothing');
    } catch (thrown) {
      // With a broken selector, the rules still say which requests the policy cannot concern.
      compiler.matcher({ resourceRules }, 'nothing');
      match = { resourceRules };
      throw thrown;
    }
    match = matchConstraints;
    const parameters = paramKind && parametersOf(paramKind, known);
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
  binding: AdmissionPolicyBinding,
  known: KnownParameters | undefined,
  compiler: Compiler,
): BindingParts {
  const description = describeBinding(binding);
  const { match } = description;
  let matcher: Matcher | undefined;
  try {
    matcher = match && compiler.matcher(match, 'all');
    return { description, matcher, parameters: compileParameters(known, binding.spec.paramRef) };
  } catch (thrown) {
    return { description, matcher, parameters: () => messageOf(thrown) };
  }
}

function describe(
  written: WithBindings<AdmissionPolicy>,
  { match, matcher, scope, conditions, body, problem: fatal }: PolicyParts<PolicyBody>,
  bindings: readonly BindingParts[],
): HookDescription {
  const expressions = [...conditions.map(({ expression }) => expression), ...(body?.expressions ?? [])];
  const problem = fatal ?? scope.problem ?? expressions.find((expression) => expression.problem)?.problem;
  return extended(describePolicy(written), {
    match,
    ...body?.description,
    // matchConditions never see the namespace.
    readsNamespace: [matcher, ...bindings.map((each) => each.matcher), ...(body?.expressions ?? [])].some(
      (part) => part?.readsNamespace,
    ),
    usesAuthorizer: expressions.some((expression) => expression.usesAuthorizer),
    readsRequester:
      body?.description.readsRequester === true ||
      conditions.some(({ expression }) => expression.readsRequester) ||
      expressions.some(({ usesAuthorizer }) => usesAuthorizer),
    ...(problem && { problem }),
  });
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
