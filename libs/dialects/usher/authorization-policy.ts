import {
  inlineStruct,
  namedExpressions,
  string,
  text,
  validateConditions,
  type Configuration,
  type Kind,
  type NamedExpression,
  type Resource,
} from '@usher/manifests';

export interface AuthorizationPolicy extends Resource {
  apiVersion: 'usher/v1';
  kind: 'AuthorizationPolicy';
  spec: { matchConditions: NamedExpression[]; decision: 'Allow' | 'Deny'; reason?: string };
}

export const authorizationPolicy: Kind<AuthorizationPolicy> = {
  apiVersion: 'usher/v1',
  kind: 'AuthorizationPolicy',
  fields: { spec: inlineStruct({ matchConditions: namedExpressions, decision: string, reason: text }) },
  validate({ spec }, root) {
    const conditions = root.at('spec', 'matchConditions');
    // With none, a list that a template left empty would open or lock the whole cluster.
    if (!spec.matchConditions) conditions.required(undefined, 'to match every request, use the expression "true"');
    validateConditions(spec.matchConditions, conditions, {}, 'authorizationPolicyCondition');
    root.at('spec', 'decision').requiredOneOf(spec.decision, ['Allow', 'Deny']);
  },
};

export function authorizationPoliciesOf({
  resources,
}: {
  readonly resources: readonly Resource[];
}): AuthorizationPolicy[] {
  return resources.filter(
    (each): each is AuthorizationPolicy => each.apiVersion === 'usher/v1' && each.kind === 'AuthorizationPolicy',
  );
}

/** The part of a configuration that decides authorization. */
export function authorizationOf(
  configuration: Configuration,
): Pick<Configuration, 'authorization'> & { authorizationPolicies: AuthorizationPolicy[] } {
  return { authorizationPolicies: authorizationPoliciesOf(configuration), authorization: configuration.authorization };
}
