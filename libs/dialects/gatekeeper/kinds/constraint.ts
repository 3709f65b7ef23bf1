import { anything, inlineStruct, list, string, struct, text, withDefault, type Kind } from '@usher/manifests';
import { ACTIONS, POINTS } from '../actions.ts';
import type { Constraint } from '../types.ts';
import { match, status, validateMatch } from './match.ts';

export const constraint: Kind<Constraint> = {
  apiVersion: 'constraints.gatekeeper.sh/v1beta1',
  kind: '*',
  otherVersions: ['constraints.gatekeeper.sh/v1alpha1', 'constraints.gatekeeper.sh/v1'],
  fields: {
    spec: inlineStruct({
      match,
      parameters: anything,
      enforcementAction: withDefault(text, 'deny'),
      scopedEnforcementActions: list(struct({ action: string, enforcementPoints: list(struct({ name: string })) })),
    }),
    status,
  },
  validate({ spec }, root) {
    const field = root.at('spec');
    validateMatch(spec.match, field.at('match'));
    field.at('enforcementAction').oneOf(spec.enforcementAction, [...Object.keys(ACTIONS), 'scoped']);
    const [scoped, scopes] = [spec.scopedEnforcementActions, field.at('scopedEnforcementActions')];
    if (spec.enforcementAction !== 'scoped') {
      if (scoped) scopes.warn('it counts only with "enforcementAction: scoped"');
      return;
    }
    if (!scoped) scopes.required();
    scoped?.forEach(({ action, enforcementPoints }, index) => {
      scopes.at(index, 'action').requiredOneOf(action, Object.keys(ACTIONS));
      const points = scopes.at(index, 'enforcementPoints');
      if (!enforcementPoints) points.required();
      enforcementPoints?.forEach(({ name }, at) => points.at(at, 'name').oneOf(name, [...Object.values(POINTS), '*']));
    });
  },
};
