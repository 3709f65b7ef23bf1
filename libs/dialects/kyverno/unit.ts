// One policy as a stage runs it, and its way as far as its own work: rules and selectors, exceptions, conditions.
import { hash } from 'node:crypto';
import {
  allowsExisting,
  describeFault,
  Matcher,
  readsUserInfo,
  type Hook,
  type Review,
  type Selection,
  type StageSetup,
} from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { extended } from '@usher/basics';
import { canonicalJson, isJsonObject } from '@usher/json';
import type { CompiledSpec } from './compile.ts';
import { definitionOf } from './hooks.ts';
import { compilePrograms, type Copy } from './programs.ts';
import { excusesFor, foremost, qualifiedName, type Excuse, type Screened } from './screen.ts';
import type { Policy, PolicyException, PolicySpec } from './types.ts';

export interface Unit<Spec extends PolicySpec = PolicySpec> extends Hook {
  readonly policy: Policy & { spec: Spec };
  readonly excuses: readonly Excuse[];
  readonly selectsByName: boolean;
  /** Where a failure may be spared as an existing one, it must not hide a new one in a later validation. */
  readonly runsEveryValidation: boolean;
  /** The policy itself, or its copy if the resource is a controller's. */
  specFor(resource: string): CompiledSpec;
}

export interface Compiling {
  readonly setup: StageSetup;
  /** Those that refer to the policy. */
  readonly exceptions: readonly PolicyException[];
}

export async function compileUnit<Spec extends PolicySpec>(
  policy: Policy & { spec: Spec },
  copy: Copy<Spec>,
  { setup, exceptions }: Compiling,
  definition = definitionOf(policy, exceptions),
): Promise<Unit<Spec>> {
  const { own, specFor, all } = compilePrograms(policy, copy);
  const excuses = excusesFor(policy, exceptions);
  const conditions = excuses.flatMap((excuse) => excuse.conditions.map(({ expression }) => expression));
  const programs = [...own.expressions, ...conditions].map(({ field, compilation }) => {
    if (compilation.program) return compilation.program;
    throw new Error(`${policy.kind} "${qualifiedName(policy)}": ${field}: ${compilation.message}`);
  });
  for (const { expressions, variables } of setup.options.eager ? all() : []) {
    for (const { compilation } of [...expressions, ...variables.values()]) compilation.program?.prepare();
    await setup.pause();
  }

  const reads = (name: string): boolean => programs.some(({ variables }) => variables.has(name));
  const usesAuthorizer = definition.mayAuthorize === true;
  const hook = setup.hook(
    extended(definition, {
      validations: own.validations.length > 0 ? own.validations.map(({ expression }) => expression.source) : undefined,
      readsNamespace: reads('namespaceObject'),
      readsRequester: usesAuthorizer || programs.some(readsUserInfo),
      usesAuthorizer,
      ...(definition.callsOutside && { digest: hash('sha256', canonicalJson(policy.spec), 'base64') }),
      looksUp: reads('resource') || definition.callsOutside === true,
    }),
  );
  const { resourceRules = [], excludeResourceRules = [] } = definition.match;
  return extended(hook, {
    policy,
    excuses,
    selectsByName: [...resourceRules, ...excludeResourceRules].some(({ resourceNames }) => resourceNames),
    runsEveryValidation: allowsExisting(setup.configuration.defaults)(hook.description),
    specFor,
  });
}

/** For an object that has no name yet, Kyverno takes `resourceNames` as prefixes of its `generateName`. */
function select(review: Review, { matcher, description, selectsByName }: Unit): Selection {
  const { name, object } = review.current;
  const generateName = selectsByName && !name && isJsonObject(object?.metadata) && object.metadata.generateName;
  if (typeof generateName !== 'string') return matcher.select(review);
  const { match } = description;
  const [resourceRules, excludeResourceRules] = [match.resourceRules ?? [], match.excludeResourceRules ?? []].map(
    (each) =>
      each
        .filter(({ resourceNames }) => resourceNames?.some((prefix) => generateName.startsWith(prefix)) ?? true)
        .map((rule) => ({ ...rule, resourceNames: undefined })),
  );
  return new Matcher({ ...match, resourceRules, excludeResourceRules }, 'nothing').select(review);
}

/** The request to show the policy, or the error that it meets first. Undefined if the policy does not apply. */
export function requestFor(review: Review, unit: Unit): AdmissionRequest | string | undefined {
  const { description: hook } = unit;
  const { namespace } = hook.source.metadata;
  if (namespace && namespace !== review.request.namespace)
    return void review.skipped(hook, `it judges only the namespace ${namespace}`);
  try {
    const selection = select(review, unit);
    if (!selection.hit) return void review.skipped(hook, selection.reason);
    if (review.overdue) return 'the deadline of the request has passed';
    return selection.problem ?? review.requestIn(selection.version);
  } catch (thrown) {
    return `failed to execute matching: ${describeFault(thrown)}`;
  }
}

/** Tells the review that a policy is passed over, in Kyverno's words if that is for an exception. */
export function passOver(
  review: Review,
  { description: hook }: Unit,
  screened: Exclude<Screened, { type: 'error' }>,
): void {
  if (screened.type === 'skipped') return review.skipped(hook, screened.reason);
  const { name: exception, spec } = foremost(screened.by);
  const names = screened.by.map(({ name }) => name).join(', ');
  const message = `rule is ${spec.reportResult === 'pass' ? 'passed' : 'skipped'} due to policy exception: ${names}`;
  review.defer(() => review.excuse(hook, exception, undefined, message, spec.reportResult === 'pass'));
}
