// The namespaces that Gatekeeper leaves alone: those that its Config names, and those with its label.
import {
  LookupFailed,
  NamespaceNotFound,
  runSteps,
  type HookDefinition,
  type Review,
  type Stage,
  type StageSetup,
} from '@usher/admission';
import { getOwn } from '@usher/json';
import type { Catalog, Process } from './catalog.ts';
import { compileGlobs, homeOf } from './match.ts';
import { WRITES } from './rules.ts';
import { factsOf, type Facts } from './subject.ts';

const LABEL = 'admission.gatekeeper.sh/ignore';
const GUARD = 'check-ignore-label';

/** Says why an object is left alone, if it is. Call it inside a step. */
export type Exemption = (review: Review, facts: Facts) => string | undefined;

const hasLabel = ({ labels }: { labels?: Facts['labels'] }): boolean => getOwn(labels ?? {}, LABEL) !== undefined;

/** A namespace that cannot be read exempts nothing. */
function isInLabelledNamespace(review: Review, facts: Facts): boolean {
  if (!facts.namespace) return facts.isNamespace && hasLabel(facts);
  try {
    return hasLabel(review.lookups.namespace(facts.namespace).metadata);
  } catch (thrown) {
    if (thrown instanceof LookupFailed || thrown instanceof NamespaceNotFound) return false;
    throw thrown;
  }
}

export function exemptionFrom(process: Process, catalog: Catalog): Exemption {
  const isExcluded = compileGlobs(catalog.excludedFrom(process));
  return (review, facts) => {
    const home = homeOf(facts);
    if (home && isExcluded(home)) return `the Config excludes the namespace from ${process}`;
    return process !== 'audit' && isInLabelledNamespace(review, facts)
      ? `the namespace has the label ${LABEL}`
      : undefined;
  };
}

/** As in Gatekeeper, the right to label a namespace must not be the right to escape the constraints that deny. */
export function describeGuard(constraints: readonly HookDefinition[]): HookDefinition | undefined {
  const denying = constraints.filter(({ actions, onlyIn }) => actions?.includes('Deny') && onlyIn !== 'background');
  if (!denying[0]) return undefined;
  const failsClosed = denying.some((each) => each.failsClosed);
  return {
    plugin: 'Gatekeeper',
    name: GUARD,
    source: { kind: 'Gatekeeper', metadata: { name: GUARD } },
    tier: denying[0].tier,
    phase: 'validate',
    onlyIn: 'admission',
    failurePolicy: failsClosed ? 'Fail' : 'Ignore',
    failsClosed,
    match: {
      resourceRules: [{ operations: WRITES, apiGroups: [''], apiVersions: ['*'], resources: ['namespaces'] }],
      matchPolicy: 'Exact',
      objectSelector: { matchExpressions: [{ key: LABEL, operator: 'Exists' }] },
    },
  };
}

export function guardStage(definition: HookDefinition, catalog: Catalog, setup: StageSetup): Stage {
  const hook = setup.hook(definition);
  const isExcluded = compileGlobs(catalog.excludedFrom('webhook'));
  const message = `Only exempt namespace can have the ${LABEL} label`;
  const hint = `exclude the namespace in the Config, or give it an Exception from ${GUARD}`;

  function guard(review: Review): void {
    if (hook.matchNow(review).type !== 'matched') return;
    const request = review.current;
    const [now, before] = [request.object, request.oldObject].map((each) => factsOf(each ?? {}, request, 'Original'));
    if (!now || !before || !hasLabel(now) || hasLabel(before) || isExcluded(now.name)) return;
    const violation = { hook: hook.description, cause: 'verdict', message, hint } as const;
    review.defer(() => review.deny({ code: 403, reason: 'Forbidden', message }, violation));
  }
  return {
    name: GUARD,
    phase: 'validate',
    place: 'policies',
    units: [hook],
    run: (review, units) => runSteps(review, units, guard),
  };
}
