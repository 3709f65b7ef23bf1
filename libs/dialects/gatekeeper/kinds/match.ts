// The fields that several kinds share.
import {
  anything,
  ignored,
  inlineStruct,
  list,
  selector,
  string,
  strings,
  struct,
  text,
  validateSelector,
  type Field,
} from '@usher/manifests';
import { BUILT_IN_RESOURCES } from '@usher/objects';
import type { ApplyTo, Match } from '../types.ts';

/** A file that was exported from a cluster has one. */
export const status = ignored(anything);

export const groupVersionKind = { group: string, version: string, kind: string };
export const applyToFields = { groups: strings, versions: strings, kinds: strings };

export const match = inlineStruct({
  kinds: list(struct({ apiGroups: strings, kinds: strings })),
  scope: text,
  namespaces: strings,
  excludedNamespaces: strings,
  labelSelector: selector,
  namespaceSelector: selector,
  name: text,
  source: text,
});

function validateGlob(glob: string, field: Field): void {
  if (/^\*?[^*]*\*?$/.test(glob)) return;
  field.invalid(glob, 'a * may stand only at the start and at the end');
}

export function validateGlobs(globs: readonly string[] | undefined, field: Field): void {
  globs?.forEach((glob, index) => validateGlob(glob, field.at(index)));
}

function warnOfSlips(groups: string[] = [], kinds: string[] = [], field: Field, groupsKey: string): void {
  groups.forEach((group, index) => {
    if (group !== 'core' && group !== 'v1' && !group.includes('/')) return;
    const hint = 'a group has no version, and the core group is ""';
    field.at(groupsKey, index).warn('no API group has this name, so it matches nothing', { hint });
  });
  kinds.forEach((kind, index) => {
    // Only the core group is sure to have no kind that Usher does not know.
    const home = groups.length === 1 && groups[0] === '' && BUILT_IN_RESOURCES.filter((each) => each.kind === kind);
    if (home && home[0] && !home.some(({ group }) => group === '')) {
      const hint = `its group is "${home[0].group}"`;
      field.at('kinds', index).warn(`the core group has no ${kind}, so this matches nothing`, { hint });
    }
    if (!/^[a-z]/.test(kind)) return;
    field.at('kinds', index).warn('a kind starts with a capital, so this matches nothing', { hint: 'as in "Pod"' });
  });
}

export function validateMatch(given: Match, field: Field): void {
  given.kinds?.forEach((each, index) => warnOfSlips(each.apiGroups, each.kinds, field.at('kinds', index), 'apiGroups'));
  if (given.scope) field.at('scope').oneOf(given.scope, ['*', 'Cluster', 'Namespaced']);
  if (given.source) field.at('source').oneOf(given.source, ['All', 'Generated', 'Original']);
  if (given.name) validateGlob(given.name, field.at('name'));
  validateGlobs(given.namespaces, field.at('namespaces'));
  validateGlobs(given.excludedNamespaces, field.at('excludedNamespaces'));
  validateSelector(given.labelSelector ?? {}, field.at('labelSelector'));
  validateSelector(given.namespaceSelector ?? {}, field.at('namespaceSelector'));
}

export function validateApplyTo(entries: readonly ApplyTo[] | undefined, field: Field): void {
  if (!entries) return field.required();
  entries.forEach((entry, index) => {
    for (const key of ['groups', 'versions', 'kinds'] as const) {
      if (!entry[key]) field.at(index, key).required();
      if (entry[key]?.includes('*')) field.at(index, key).warn('applyTo has no wildcard, so * matches nothing');
    }
    warnOfSlips(entry.groups, entry.kinds, field.at(index), 'groups');
    entry.operations?.forEach((each, at) => field.at(index, 'operations', at).oneOf(each, ['*', 'CREATE', 'UPDATE']));
  });
}
