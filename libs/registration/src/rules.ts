import type { Rule } from '@usher/manifests';
import { BUILT_IN_RESOURCES } from '@usher/objects';

/** One combination of a rule's lists. Any of the three names may still be a wildcard. */
export interface Cell {
  readonly operation: string;
  readonly group: string;
  readonly version: string;
  /** With its subresource, as rules write it. */
  readonly resource: string;
  readonly scope: 'Cluster' | 'Namespaced';
}

const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'];
const SCOPES = ['Namespaced', 'Cluster'] as const;

let builtInScopes: Map<string, Cell['scope']> | undefined;

/** Leaves out what no request can be, such as a cluster-scoped Pod, which no rule need cover. */
function canOccur({ operation, group, resource, scope }: Cell): boolean {
  builtInScopes ??= new Map(
    BUILT_IN_RESOURCES.map((each) => [`${each.resource}.${each.group}`, each.namespaced ? 'Namespaced' : 'Cluster']),
  );
  const [parent, subresource] = resource.split('/');
  if (operation === 'CONNECT' && !subresource) return false;
  return (builtInScopes.get(`${parent}.${group}`) ?? scope) === scope;
}

export function* cellsOf(rule: Rule): Iterable<Cell> {
  const operations = rule.operations.includes('*') ? OPERATIONS : rule.operations;
  const scopes = rule.scope === '*' ? SCOPES : [rule.scope];
  for (const group of rule.apiGroups) {
    for (const version of rule.apiVersions) {
      for (const resource of rule.resources) {
        const cells = scopes.flatMap((scope) =>
          operations.map((operation) => ({ operation, group, version, resource, scope })),
        );
        yield* cells.filter(canOccur);
      }
    }
  }
}

export function ruleOf({ operation, group, version, resource, scope }: Cell): Rule {
  return { operations: [operation], apiGroups: [group], apiVersions: [version], resources: [resource], scope } as Rule;
}

const includes = (pattern: string, name: string): boolean => pattern === '*' || pattern === name;
const lists = (patterns: readonly string[], name: string): boolean => patterns.some((each) => includes(each, name));

function includesResource(pattern: string, resource: string): boolean {
  const [parentPattern = '', subPattern = ''] = pattern.split('/');
  const [parent = '', subresource = ''] = resource.split('/');
  return includes(parentPattern, parent) && includes(subPattern, subresource);
}

export function covers(rule: Rule, cell: Cell): boolean {
  return (
    lists(rule.apiGroups, cell.group) &&
    lists(rule.apiVersions, cell.version) &&
    lists(rule.operations, cell.operation) &&
    includes(rule.scope, cell.scope) &&
    rule.resources.some((pattern) => includesResource(pattern, cell.resource))
  );
}

/** The same requests in fewer rules, since kube-apiserver tries each one for every write. The order is stable. */
export function withoutRepeats(rules: readonly Rule[]): Rule[] {
  const distinct = [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
  const kept = new Set(distinct);
  for (const rule of distinct.reverse()) {
    kept.delete(rule);
    const others = [...kept];
    if (![...cellsOf(rule)].every((cell) => others.some((other) => covers(other, cell)))) kept.add(rule);
  }
  return distinct.reverse().filter((rule) => kept.has(rule));
}

const meet = (left: string, right: string): string | undefined =>
  includes(left, right) ? right : right === '*' ? left : undefined;

function meetResources(left: string, right: string): string | undefined {
  const [[leftParent = '', leftSub = ''], [rightParent = '', rightSub = '']] = [left.split('/'), right.split('/')];
  const [parent, subresource] = [meet(leftParent, rightParent), meet(leftSub, rightSub)];
  if (parent === undefined || subresource === undefined) return undefined;
  return subresource ? `${parent}/${subresource}` : parent;
}

function common(left: readonly string[], right: readonly string[], both = meet): string[] {
  return [...new Set(left.flatMap((each) => right.flatMap((other) => both(each, other) ?? [])))];
}

/** The requests that both cover, with a rule for each resource: one rule may not list two patterns that overlap. */
export function overlap(left: Rule, right: Rule): Rule[] {
  const scope = meet(left.scope, right.scope) as Rule['scope'] | undefined;
  if (!scope) return [];
  const shared = {
    apiGroups: common(left.apiGroups, right.apiGroups),
    apiVersions: common(left.apiVersions, right.apiVersions),
    operations: common(left.operations, right.operations) as Rule['operations'],
  };
  return common(left.resources, right.resources, meetResources)
    .map((resource) => ({ ...shared, resources: [resource], scope }))
    .filter((rule) => [...cellsOf(rule)].length > 0);
}
