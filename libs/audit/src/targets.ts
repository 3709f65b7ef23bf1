import type { Rule } from '@usher/admission';
import type { GroupVersionKind, GroupVersionResource } from '@usher/api';
import { messageOf } from '@usher/basics';
import type { ApiClient } from '@usher/kube';

/** A resource whose objects are to be judged, in the version that they are read in. */
export interface Target extends GroupVersionResource, GroupVersionKind {
  namespaced: boolean;
  verbs: readonly string[];
}

export interface Targets {
  targets: Target[];
  /** Why a group could not be discovered, by its name. */
  unknown: Map<string, string>;
}

/** As kubectl names it. */
export function nameOf({ group, resource }: GroupVersionResource): string {
  return group ? `${resource}.${group}` : resource;
}

const has = (names: readonly string[] = [], ...wanted: string[]): boolean =>
  ['*', ...wanted].some((name) => names.includes(name));

export function coversResource(
  rule: Rule,
  operation: string,
  { group, version, resource }: GroupVersionResource,
): boolean {
  return (
    has(rule.operations, operation) &&
    has(rule.apiGroups, group) &&
    has(rule.apiVersions, version) &&
    has(rule.resources, resource, `${resource}/*`, '*/*')
  );
}

/** Each resource that can be listed and that a rule covers, in the first version that one does. */
export async function findTargets(
  client: ApiClient,
  rules: readonly Rule[],
  operation: string,
  signal?: AbortSignal,
): Promise<Targets> {
  const named = new Set(rules.flatMap(({ apiGroups = [] }) => apiGroups));
  const targets = new Map<string, Target>();
  const unknown = new Map<string, string>();
  for (const group of named.has('*') ? await client.groups({ signal }) : named) {
    try {
      for (const version of await client.versions(group, { signal })) {
        for (const { name: resource, kind, namespaced, verbs } of await client.resources(group, version, { signal })) {
          const target = { group, version, resource, kind, namespaced, verbs };
          const isCovered = verbs.includes('list') && rules.some((rule) => coversResource(rule, operation, target));
          if (isCovered && !targets.has(nameOf(target))) targets.set(nameOf(target), target);
        }
      }
    } catch (error) {
      // One aggregated API that is down must not hide the others.
      signal?.throwIfAborted();
      unknown.set(group, messageOf(error));
    }
  }
  return { targets: [...targets.values()], unknown };
}
