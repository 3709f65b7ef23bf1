import type { AuthorizationPolicy } from '../resources.ts';
import { inlineStruct, string, text } from '../validation/decoders.ts';
import { namedExpressions, validateConditions } from '../validation/expressions.ts';
import type { Kind } from './kind.ts';

export const authorizationPolicy: Kind<AuthorizationPolicy> = {
  apiVersion: 'usher/v1',
  kind: 'AuthorizationPolicy',
  collection: 'authorizationPolicies',
  fields: { spec: inlineStruct({ matchConditions: namedExpressions, decision: string, reason: text }) },
  validate({ spec }, root) {
    const conditions = root.at('spec', 'matchConditions');
    // With none, a list that a template left empty would open or lock the whole cluster.
    if (!spec.matchConditions) conditions.required(undefined, 'to match every request, use the expression "true"');
    validateConditions(spec.matchConditions, conditions, {}, 'authorizationPolicyCondition');
    root.at('spec', 'decision').requiredOneOf(spec.decision, ['Allow', 'Deny']);
  },
};
