import { isAdmissionConfiguration } from '@usher/api';
import { formatSelector, requirementsOf, type LabelSelector, type SelectorRequirement } from '@usher/api';
import type { ValidatingWebhook } from '@usher/dialects/kubernetes';
import type { Rule } from '@usher/manifests';
import { readExemption } from './exemptions.ts';
import { NAME_LABEL, type Hook, type Selection } from './hooks.ts';
import { LENIENT_PREFIX, notStrict, strictPartOf } from './leniency.ts';
import type { Registered } from './live.ts';
import { cellsOf, covers, ruleOf, type Cell } from './rules.ts';

/** A rule of which some requests never reach Usher. */
export interface Gap {
  readonly kind: string;
  readonly name: string;
  /** The rule's index. */
  readonly rule: number;
  /** One of those requests, such as `CREATE apps/v1 deployments`. */
  readonly example: string;
  readonly reason: string;
}

function isOfAdmission({ resource }: Cell): boolean {
  const [parent = ''] = resource.split('/');
  return isAdmissionConfiguration({ group: 'admissionregistration.k8s.io', version: 'v1', resource: parent });
}

export function describeGap({ kind, name, rule, example, reason }: Gap): string {
  return `${kind} ${JSON.stringify(name)}, rule ${rule}: ${example} ${reason}`;
}

/** The exemptions are no gap, unless a hook names an exempt namespace. */
export function findGaps(hooks: readonly Hook[], registered: Registered): Gap[] {
  const halves = { mutate: routesOf(registered.mutate), validate: routesOf(registered.validate) };
  return hooks.flatMap((hook) => {
    const routes = halves[hook.phase].map((route) => ({ ...route, obstacle: obstacleOf(route.webhook, hook) }));

    function reasonAmong(among: typeof routes, cell: Cell): string | undefined {
      const reasons = among
        .filter(({ webhook }) => webhook.rules?.some((rule) => covers(rule, cell)))
        .map(({ webhook, obstacle, leftTo }) => {
          const others = among.filter((route) => route.webhook !== webhook);
          const elsewhere = leftTo ? strictPartOf(ruleOf(cell), leftTo).flatMap((rule) => [...cellsOf(rule)]) : [];
          const isOpen = hook.failsClosed && webhook.name.startsWith(LENIENT_PREFIX);
          return (
            obstacle ??
            lostVersions(webhook, hook, cell) ??
            (isOpen ? 'is allowed while Usher is down: only the lenient webhook covers it' : undefined) ??
            elsewhere.map((part) => reasonAmong(others, part)).find(Boolean)
          );
        });
      if (reasons.length === 0) return 'is not sent: no registered rule covers it';
      return reasons.includes(undefined) ? undefined : reasons[0];
    }

    function reasonFor(cell: Cell): string | undefined {
      if (isOfAdmission(cell) && hook.tier === 'api') return undefined;
      if (isOfAdmission(cell) && !registered.isStatic) {
        return 'reaches only a static registration; an authorization rule can guard it on any cluster';
      }
      if (routes.length === 0) return `is not sent: no registered webhook calls /${hook.phase}`;
      return reasonAmong(routes, cell);
    }

    function gapsOf(rule: Rule, index: number): Gap[] {
      for (const cell of cellsOf(rule)) {
        const reason = reasonFor(cell);
        if (reason) return [{ kind: hook.kind, name: hook.name, rule: index, example: describeCell(cell), reason }];
      }
      return [];
    }
    return hook.rules.flatMap(gapsOf);
  });
}

interface Route {
  /** Without the condition that `leftTo` stands for. */
  readonly webhook: ValidatingWebhook;
  /** The rules of another webhook, whose requests this one passes over. */
  readonly leftTo?: readonly Rule[];
}

function routesOf(webhooks: readonly ValidatingWebhook[]): Route[] {
  return webhooks.map((webhook) => {
    const { matchConditions: all = [] } = webhook;
    for (const { rules = [] } of webhooks.filter((other) => other !== webhook)) {
      const matchConditions = all.filter(({ expression }) => expression !== notStrict(rules).expression);
      if (matchConditions.length < all.length) return { webhook: { ...webhook, matchConditions }, leftTo: rules };
    }
    return { webhook };
  });
}

function describeCell({ operation, group, version, resource }: Cell): string {
  return `${operation} ${group ? `${group}/` : ''}${version} ${resource}`;
}

function lostVersions(webhook: ValidatingWebhook, hook: Hook, cell: Cell): string | undefined {
  if (hook.matchPolicy === 'Exact' || webhook.matchPolicy === 'Equivalent') return undefined;
  if (webhook.rules?.some((rule) => covers(rule, { ...cell, version: '*' }))) return undefined;
  return 'is not sent in its other versions: the registered matchPolicy is Exact';
}

/** Why a webhook does not pass on all that its rules cover and the hook wants. */
function obstacleOf(webhook: ValidatingWebhook, hook: Hook): string | undefined {
  const exempt: string[] = [];
  for (const { name, expression } of webhook.matchConditions ?? []) {
    const namespaces = readExemption(expression);
    if (namespaces) exempt.push(...namespaces);
    else if (!hook.matchConditions?.some((own) => own.expression.trim() === expression.trim())) {
      return `may not be sent: the registration has the match condition ${JSON.stringify(name)}`;
    }
  }

  const onNamespaces = requirementsOf(webhook.namespaceSelector);
  const isExemption = ({ key, operator }: SelectorRequirement): boolean => key === NAME_LABEL && operator === 'NotIn';
  exempt.push(...onNamespaces.filter(isExemption).flatMap(({ values = [] }) => values));
  const narrowing = onNamespaces.filter((each) => !isExemption(each));
  const onObjects = requirementsOf(webhook.objectSelector);

  for (const selection of hook.selections) {
    const unmet =
      firstUnmet(narrowing, selection.namespaceSelectors) ?? firstUnmet(onObjects, selection.objectSelectors);
    if (unmet) return `is sent only with the labels ${formatSelector({ matchExpressions: [unmet] })}`;
    const named = namedNamespaces(selection).filter((name) => exempt.includes(name));
    if (named.length > 0) return `is not sent for the exempt namespace ${named.join(', ')}`;
  }
  return undefined;
}

function namedNamespaces({ namespaceSelectors }: Selection): string[] {
  const naming = namespaceSelectors
    .flatMap(requirementsOf)
    .filter((each) => each.key === NAME_LABEL && each.operator === 'In');
  return (naming[0]?.values ?? []).filter((name) => naming.every(({ values }) => values?.includes(name)));
}

function firstUnmet(
  wanted: SelectorRequirement[],
  selectors: readonly (LabelSelector | undefined)[],
): SelectorRequirement | undefined {
  const given = selectors.flatMap(requirementsOf);
  return wanted.find((requirement) => !given.some((each) => implies(each, requirement)));
}

/** Whether all labels that meet `given` also meet `wanted`. */
function implies(given: SelectorRequirement, wanted: SelectorRequirement): boolean {
  if (given.key !== wanted.key) return false;
  const [givenValues, wantedValues] = [given.values ?? [], wanted.values ?? []];
  switch (`${given.operator} ${wanted.operator}`) {
    case 'In In':
      return givenValues.every((value) => wantedValues.includes(value));
    case 'In NotIn':
      return !givenValues.some((value) => wantedValues.includes(value));
    case 'NotIn NotIn':
      return wantedValues.every((value) => givenValues.includes(value));
    case 'In Exists':
    case 'Exists Exists':
    case 'DoesNotExist DoesNotExist':
    case 'DoesNotExist NotIn':
      return true;
    default:
      return false;
  }
}
