// Judges the objects that a cluster already holds. It only reads.
import type { Rule } from '@usher/admission';
import type { GroupVersionResource } from '@usher/api';
import { DEFINITIONS, NAMESPACES, type ApiClient } from '@usher/kube';
import { apiVersionOf, BUILT_IN_RESOURCES, select, WORKLOAD_TYPES } from '@usher/objects';
import { problemAt } from '../entries.ts';
import type { Policies } from '../policies.ts';
import { judgeObject, type Attempt, type Manifest } from './judge.ts';
import { summarize } from './summarize.ts';
import type { Tally } from './tally.ts';

/** Called after each page, with how many objects of the resource have been judged. */
export type Progress = (resource: string, count: number) => void;

type Target = GroupVersionResource & { namespaced: boolean };

const PODS = { group: '', version: 'v1', resource: 'pods' };
const WORKLOAD_GROUPS = ['apps', 'batch'];

const has = (names: readonly string[] = [], ...wanted: string[]): boolean =>
  ['*', ...wanted].some((name) => names.includes(name));

function covers(
  rules: readonly Rule[],
  operation: string,
  { group, version, resource }: GroupVersionResource,
): boolean {
  return rules.some(
    (rule) =>
      has(rule.operations, operation) &&
      has(rule.apiGroups, group) &&
      has(rule.apiVersions, version) &&
      has(rule.resources, resource, `${resource}/*`, '*/*'),
  );
}

async function groupsOf(client: ApiClient, rules: readonly Rule[]): Promise<string[]> {
  const named = rules.flatMap(({ apiGroups = [] }) => apiGroups);
  if (!named.includes('*')) return named;
  const groups = BUILT_IN_RESOURCES.map(({ group }) => group);
  for await (const { items } of client.pages(DEFINITIONS)) {
    groups.push(...items.map((item) => String(select(item, 'spec')[0]?.group)));
  }
  return [...groups, ...named.filter((group) => group !== '*')];
}

/** Each resource that a rule covers, in the first version that one does, and the workloads if a rule covers Pods. */
async function findTargets(client: ApiClient, rules: readonly Rule[], operation: string): Promise<Map<string, Target>> {
  const withWorkloads = operation !== 'DELETE' && covers(rules, 'CREATE', PODS);
  const targets = new Map<string, Target>();
  for (const group of new Set([
    ...(await groupsOf(client, rules)),
    ...(withWorkloads ? ['', ...WORKLOAD_GROUPS] : []),
  ])) {
    for (const version of await client.versions(group)) {
      for (const { name: resource, kind, namespaced, verbs } of await client.resources(group, version)) {
        const target = { group, version, resource, namespaced };
        const name = group ? `${resource}.${group}` : resource;
        const isWorkload = withWorkloads && WORKLOAD_TYPES.includes(`${apiVersionOf({ group, version })} ${kind}`);
        if (verbs.includes('list') && !targets.has(name) && (isWorkload || covers(rules, operation, target)))
          targets.set(name, target);
      }
    }
  }
  return targets;
}

export async function audit(
  policies: Policies,
  client: ApiClient,
  attempt: Attempt,
  tally: Tally,
  progress?: Progress,
): Promise<void> {
  const { namespace, operation, explain } = attempt;
  if (namespace && !(await client.get(NAMESPACES, namespace)))
    throw new Error(`the cluster has no namespace ${namespace}`);
  const rules = policies.engine.hooks.flatMap(({ match }) => match.resourceRules ?? []);
  const targets = [...(await findTargets(client, rules, operation))].filter(
    ([, target]) => !namespace || target.namespaced,
  );
  if (!targets.length) throw new Error(`no rule covers the ${operation} of anything that the cluster can list`);

  for (const [name, target] of targets) {
    let count = 0;
    try {
      for await (const { items } of client.pages(target, { namespace })) {
        for (const item of items) {
          const judgements = await judgeObject(policies, item as Manifest, { ...attempt, stored: true });
          await tally.add(summarize(policies, judgements, { uid: item.metadata.uid, explain }));
        }
        progress?.(name, (count += items.length));
      }
    } catch (error) {
      tally.problem(
        problemAt({ file: '', line: 0, column: 0 }, `${name} could not be listed: ${(error as Error).message}`),
      );
    }
  }
}
