import type { AdmissionRequest } from '@usher/api';
import type { Rule } from '../hooks.ts';
import type { GroupVersion } from './versions.ts';

export interface CompiledRule {
  readonly operations: readonly string[];
  readonly groups: readonly string[];
  readonly versions: readonly string[];
  readonly resources: readonly { readonly resource: string; readonly subresource: string }[];
  readonly names: readonly string[];
  readonly scope: string;
}

export function compileRule(rule: Rule): CompiledRule {
  return {
    operations: rule.operations ?? [],
    groups: rule.apiGroups ?? [],
    versions: rule.apiVersions ?? [],
    resources: (rule.resources ?? []).map((text) => {
      const [resource = '', ...rest] = text.split('/');
      return { resource, subresource: rest.join('/') };
    }),
    names: rule.resourceNames ?? [],
    scope: rule.scope ?? '*',
  };
}

export function lists(items: readonly string[], wanted: string): boolean {
  for (const item of items) if (item === wanted || item === '*') return true;
  return false;
}

export function namesVersion(rule: CompiledRule, { group, version }: GroupVersion): boolean {
  return lists(rule.groups, group) && lists(rule.versions, version);
}

/** Everything but the group and version, which `matchPolicy` has a say in. */
export function coversRequest(rule: CompiledRule, request: AdmissionRequest): boolean {
  return (
    lists(rule.operations, request.operation) &&
    coversResource(rule, request.resource.resource, request.subResource ?? '') &&
    coversScope(rule.scope, request) &&
    (rule.names.length === 0 || rule.names.includes(request.name ?? ''))
  );
}

function coversResource(rule: CompiledRule, resource: string, subresource: string): boolean {
  for (const each of rule.resources) {
    const isResource = each.resource === resource || each.resource === '*';
    if (isResource && (each.subresource === subresource || each.subresource === '*')) return true;
  }
  return false;
}

function coversScope(scope: string, { namespace, resource }: AdmissionRequest): boolean {
  if (scope === '*') return true;
  // A request for a Namespace carries that namespace's name, though the object belongs to the cluster.
  const isNamespaced = Boolean(namespace) && !(resource.resource === 'namespaces' && resource.group === '');
  return scope === (isNamespaced ? 'Namespaced' : 'Cluster');
}
