// Shares a half's requests between a webhook that fails closed and one that fails open, so that none goes to both.
// Versions never tell the two apart: kube-apiserver may match a request to a rule in any of them.
import type { NamedExpression, Rule } from '@usher/manifests';
import { listLiteral } from './exemptions.ts';
import { cellsOf, covers, overlap, withoutRepeats } from './rules.ts';

export const LENIENT_PREFIX = 'lenient.';

export interface Split {
  readonly strict: Rule[];
  readonly lenient: Rule[];
  /** For the lenient webhook, where a wildcard of its rules takes in what the strict one gets. */
  readonly condition: NamedExpression | undefined;
}

/** Events are the one resource that two groups serve. */
const EVENTS: Rule = {
  apiGroups: ['', 'events.k8s.io'],
  apiVersions: ['*'],
  operations: ['*'],
  resources: ['events/*'],
  scope: '*',
};

/** Every request that kube-apiserver might match to these rules. */
function reachOf(rules: readonly Rule[]): Rule[] {
  const inAnyVersion = rules.map((rule) => ({ ...rule, apiVersions: ['*'] }));
  const events = inAnyVersion.flatMap((rule) => overlap(rule, EVENTS));
  return withoutRepeats([...inAnyVersion, ...events.map((rule) => ({ ...rule, apiGroups: EVENTS.apiGroups }))]);
}

/** The part of `rule` that is kept from the lenient webhook, in the rule's own versions. */
export function strictPartOf(rule: Rule, strict: readonly Rule[]): Rule[] {
  return within(rule, reachOf(strict));
}

const within = (rule: Rule, reach: readonly Rule[]): Rule[] => reach.flatMap((each) => overlap(rule, each));

/** Takes out what can be taken out by naming the rest. */
function remainderOf(rule: Rule, reach: readonly Rule[]): Rule[] {
  const isLeft = (part: Rule): boolean => [...cellsOf(part)].some((cell) => !reach.some((each) => covers(each, cell)));
  if (within(rule, reach).length === 0) return [rule];
  const operations = rule.operations.includes('*') ? ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] : rule.operations;
  return rule.apiGroups.flatMap((group) =>
    rule.resources.flatMap((resource) => {
      const part = { ...rule, apiGroups: [group], resources: [resource] };
      const left = operations.filter((operation) => isLeft({ ...part, operations: [operation] as Rule['operations'] }));
      return left.length > 0 ? { ...part, operations: left as Rule['operations'] } : [];
    }),
  );
}

function testOf({ apiGroups, operations, resources, scope }: Rule): string {
  const among = (value: string, names: readonly string[]): string[] =>
    names.includes('*') ? [] : [`${value} in ${listLiteral(names)}`];
  const all = (tests: string[]): string => tests.join(' && ') || 'true';
  const parents = new Map<string, string[]>();
  for (const [parent = '', subresource = ''] of resources.map((each) => each.split('/')))
    parents.set(subresource, [...(parents.get(subresource) ?? []), parent]);
  const onResource = [...parents].map(([subresource, names]) =>
    all([
      ...among('request.resource.resource', names),
      ...among("(has(request.subResource) ? request.subResource : '')", [subresource]),
    ]),
  );
  // A request for a Namespace carries that namespace's name, though the object belongs to the cluster.
  const isNamespaced =
    "(has(request.namespace) && !(request.resource.group == '' && request.resource.resource == 'namespaces'))";
  return all([
    ...among('request.resource.group', apiGroups),
    ...among('request.operation', operations),
    `(${onResource.join(' || ')})`,
    ...(scope === '*' ? [] : [scope === 'Cluster' ? `!${isNamespaced}` : isNamespaced]),
  ]);
}

/** True for the requests that a webhook with these rules cannot get. */
export function notStrict(strict: readonly Rule[]): NamedExpression {
  return { name: 'not-strict', expression: `!(${reachOf(strict).map(testOf).sort().join(' ||\n')})` };
}

export function splitRules(failingClosed: readonly Rule[], failingOpen: readonly Rule[]): Split {
  const [closed, open] = [withoutRepeats(failingClosed), withoutRepeats(failingOpen)];
  const reach = reachOf(closed);
  const strict = withoutRepeats([...closed, ...open.flatMap((rule) => within(rule, reach))]);
  const lenient = withoutRepeats(open.flatMap((rule) => remainderOf(rule, reach)));
  const overlaps = lenient.some((rule) => within(rule, reach).length > 0);
  return { strict, lenient, condition: overlaps ? notStrict(strict) : undefined };
}
