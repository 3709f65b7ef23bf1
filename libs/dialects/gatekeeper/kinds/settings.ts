// The kinds that judge nothing themselves.
import type { GroupVersionKind } from '@usher/api';
import {
  anyMapping,
  ignored,
  inlineStruct,
  list,
  string,
  strings,
  struct,
  text,
  type Field,
  type Kind,
} from '@usher/manifests';
import { ACTIONS } from '../actions.ts';
import type { Config, Expansion, SyncSet } from '../types.ts';
import { applyToFields, groupVersionKind, status, validateApplyTo, validateGlobs } from './match.ts';

const kinds = list(struct(groupVersionKind));

function validateKind({ version, kind }: GroupVersionKind, field: Field): void {
  if (!version) field.at('version').required();
  if (!kind) field.at('kind').required();
}

/** It is taken as cluster-wide: the namespace that Gatekeeper ran in means nothing here. */
export const config: Kind<Config> = {
  apiVersion: 'config.gatekeeper.sh/v1alpha1',
  kind: 'Config',
  fields: {
    spec: inlineStruct({
      sync: struct({ syncOnly: kinds }),
      match: list(struct({ excludedNamespaces: strings, processes: strings })),
      // These only make Gatekeeper log more.
      validation: ignored(anyMapping),
      readiness: ignored(anyMapping),
    }),
    status,
  },
  validate({ metadata, spec }, root) {
    root.at('metadata', 'name').oneOf(metadata.name, ['config']);
    spec.sync?.syncOnly?.forEach((each, index) => validateKind(each, root.at('spec', 'sync', 'syncOnly', index)));
    spec.match?.forEach(({ excludedNamespaces, processes }, index) => {
      const field = root.at('spec', 'match', index);
      validateGlobs(excludedNamespaces, field.at('excludedNamespaces'));
      const known = ['*', 'audit', 'mutation-webhook', 'sync', 'webhook'];
      processes?.forEach((each, at) => field.at('processes', at).oneOf(each, known));
    });
  },
};

export const syncSet: Kind<SyncSet> = {
  apiVersion: 'syncset.gatekeeper.sh/v1alpha1',
  kind: 'SyncSet',
  fields: { spec: inlineStruct({ gvks: kinds }), status },
  validate: ({ spec }, root) => spec.gvks?.forEach((each, index) => validateKind(each, root.at('spec', 'gvks', index))),
};

export const expansionTemplate: Kind<Expansion> = {
  apiVersion: 'expansion.gatekeeper.sh/v1beta1',
  kind: 'ExpansionTemplate',
  otherVersions: ['expansion.gatekeeper.sh/v1alpha1'],
  fields: {
    spec: inlineStruct({
      applyTo: list(struct(applyToFields)),
      templateSource: string,
      generatedGVK: inlineStruct(groupVersionKind),
      enforcementAction: text,
    }),
    status,
  },
  validate({ spec }, root) {
    const field = root.at('spec');
    validateApplyTo(spec.applyTo, field.at('applyTo'));
    if (!spec.templateSource) field.at('templateSource').required();
    validateKind(spec.generatedGVK, field.at('generatedGVK'));
    if (spec.enforcementAction) field.at('enforcementAction').oneOf(spec.enforcementAction, Object.keys(ACTIONS));
  },
};
