// Judges the objects that a cluster already holds. It only reads.
import type { Rule } from '@usher/admission';
import { coversResource, findTargets, nameOf } from '@usher/audit';
import { NAMESPACES, type ApiClient } from '@usher/kube';
import { builtInResource, groupVersion, WORKLOAD_TYPES } from '@usher/objects';
import { problemAt } from '../entries.ts';
import type { Policies } from '../policies.ts';
import { judgeObject, type Attempt, type Manifest } from './judge.ts';
import { summarize } from './summarize.ts';
import type { Tally } from './tally.ts';

/** Called after each page, with how many objects of the resource have been judged. */
export type Progress = (resource: string, count: number) => void;

const PODS = { group: '', version: 'v1', resource: 'pods' };

/** A workload's Pod is judged too, so a rule on Pods reaches workloads. */
function withWorkloads(rules: readonly Rule[], operation: string): readonly Rule[] {
  if (operation === 'DELETE' || !rules.some((rule) => coversResource(rule, 'CREATE', PODS))) return rules;
  const workloads = WORKLOAD_TYPES.map((type): Rule => {
    const [apiVersion = '', kind = ''] = type.split(' ');
    const { group, version } = groupVersion(apiVersion);
    const resources = [builtInResource(group, kind)?.resource ?? ''];
    return { operations: [operation], apiGroups: [group], apiVersions: [version], resources };
  });
  return [...rules, ...workloads];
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
  const found = await findTargets(client, withWorkloads(rules, operation), operation);
  const problem = (message: string): void => tally.problem(problemAt({ file: '', line: 0, column: 0 }, message));
  for (const [group, cause] of found.unknown) problem(`the API group "${group}" could not be discovered: ${cause}`);
  // What cannot be created, such as metrics, never meets admission.
  const targets = found.targets.filter(
    ({ verbs, namespaced }) => verbs.includes('create') && (!namespace || namespaced),
  );
  if (!targets.length && !found.unknown.size)
    throw new Error(`no rule covers the ${operation} of anything that the cluster can list`);

  for (const target of targets) {
    const name = nameOf(target);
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
      problem(`${name} could not be listed: ${(error as Error).message}`);
    }
  }
}
