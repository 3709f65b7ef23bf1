// A policy on Pods gets copies for the controllers that make Pods. Kyverno rewrites their text, not their syntax, and
// policies have come to rely on where that does and does not reach, so this does the same.
import type { MatchConstraints, MutatingSpec, PolicySpec, ValidatingSpec } from './types.ts';

interface Template {
  /** The path to the Pod's template. */
  path: string;
  controllers: Record<string, string[]>;
}

const TEMPLATES: Template[] = [
  {
    path: 'spec.template',
    controllers: { apps: ['daemonsets', 'deployments', 'replicasets', 'statefulsets'], batch: ['jobs'] },
  },
  { path: 'spec.jobTemplate.spec.template', controllers: { batch: ['cronjobs'] } },
];

export const CONTROLLERS = TEMPLATES.flatMap(({ controllers }) => Object.values(controllers).flat());

function isOnPodsAlone({ resourceRules = [], excludeResourceRules, objectSelector }: MatchConstraints): boolean {
  const [rule, ...others] = resourceRules;
  if (!rule || others.length > 0 || rule.resourceNames || excludeResourceRules) return false;
  const matched = JSON.stringify([rule.apiGroups, rule.apiVersions, rule.resources]);
  return matched === '[[""],["v1"],["pods"]]' && !objectSelector.matchLabels && !objectSelector.matchExpressions;
}

/** What each copy matches, and where its controllers keep the Pod. */
export function controllerMatches({
  matchConstraints,
  autogen,
}: PolicySpec): { path: string; match: MatchConstraints }[] {
  if (!matchConstraints || !isOnPodsAlone(matchConstraints)) return [];
  const wanted = autogen?.podControllers?.controllers ?? CONTROLLERS;
  const operations = matchConstraints.resourceRules?.[0]?.operations ?? [];
  return TEMPLATES.flatMap(({ path, controllers }) => {
    const resourceRules = Object.entries(controllers).flatMap(([group, all]) => {
      const resources = all.filter((resource) => wanted.includes(resource));
      return resources.length > 0
        ? [{ apiGroups: [group], apiVersions: ['v1'], resources, operations, scope: '*' as const }]
        : [];
    });
    return resourceRules.length > 0 ? [{ path, match: { ...matchConstraints, resourceRules } }] : [];
  });
}

/** Every string of the spec changes, messages and literals too. Only `.namespace` stays with the controller. */
export function validatingCopy(spec: ValidatingSpec, path: string): ValidatingSpec {
  const text = JSON.stringify(spec).replace(
    /(object|oldObject)\.(?=(?:spec|metadata)(?!\.namespace(?!\w)))/g,
    `$1.${path}.`,
  );
  return JSON.parse(text) as ValidatingSpec;
}

/** Nests a leading `Object{…}` under the template. Its end is found by counting braces, even those in strings. */
function nested(expression: string, path: string): string {
  const opening = /^\s*Object\s*\{/.exec(expression)?.[0];
  if (opening === undefined) return expression;
  const content = expression.slice(opening.length);
  let depth = 1;
  const end = [...content.matchAll(/[{}]/g)].find(([brace]) => (depth += brace === '{' ? 1 : -1) === 0)?.index;
  if (!end) return expression;
  const steps = path.split('.');
  const wrappers = steps.map((step, index) => `${step}: Object.${steps.slice(0, index + 1).join('.')}{`);
  return `Object{${wrappers.join('')}${content.slice(0, end)}${'}'.repeat(steps.length)}${content.slice(end)}`;
}

/** Only match conditions and apply configurations change: variables and JSON patches run as they are. */
export function mutatingCopy(spec: MutatingSpec, path: string): MutatingSpec {
  const moved = (expression: string): string =>
    nested(
      expression.replace(/\b(object|oldObject|Object)\.(?=spec|metadata\.(?:labels|annotations))/g, `$1.${path}.`),
      path,
    );
  return {
    ...spec,
    matchConditions: spec.matchConditions?.map(({ name, expression }) => ({ name, expression: moved(expression) })),
    mutations: spec.mutations?.map((mutation) =>
      mutation.applyConfiguration
        ? { ...mutation, applyConfiguration: { expression: moved(mutation.applyConfiguration.expression) } }
        : mutation,
    ),
  };
}

/** Whether a copy's expression has the Pod's metadata under the template, but with the name of the controller's. */
export const hasMisplacedMetadata = (expression: string): boolean =>
  expression.startsWith('Object{spec: Object.spec{') && /\bObject\.metadata\s*\{/.test(expression);
