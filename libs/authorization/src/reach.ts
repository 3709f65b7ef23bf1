import type { AuthorizationSource } from './chain.ts';
import { compileConditions } from './conditions.ts';

/** The requests that one policy or webhook can decide. */
export interface Reach {
  /** `Webhook`, or a local rule's kind. */
  readonly type: string;
  readonly name: string;
  /** Whether it can answer `denied`. If not, skipping it never lets a request through. */
  readonly canDeny: boolean;
  /**
   * Its conditions that name only `request`, so kube-apiserver can evaluate them. When one is false, it has no
   * opinion. An error in one is not the same as false: a Deny then denies. With none, it can decide any request.
   */
  readonly requestConditions: string[];
  /** Whether it has further conditions, which name `oldObject`. */
  readonly readsOldObject: boolean;
}

/** In the chain's order. */
export function reachOf({ authorizationPolicies, authorization }: AuthorizationSource): Reach[] {
  const policies = authorizationPolicies.map(({ kind, metadata, spec }): Reach => {
    const programs = compileConditions('authorizationPolicyCondition', spec.matchConditions).map(
      ({ program }) => program,
    );
    const requestConditions = programs
      .filter(({ variables }) => !variables.has('oldObject'))
      .map(({ source }) => source);
    return {
      type: kind,
      name: metadata.name,
      canDeny: spec.decision === 'Deny',
      requestConditions,
      readsOldObject: requestConditions.length < programs.length,
    };
  });
  const webhooks = (authorization?.authorizers ?? []).map(({ name, webhook }): Reach => {
    const requestConditions = webhook.matchConditions.map(({ expression }) => expression);
    return { type: 'Webhook', name, canDeny: true, requestConditions, readsOldObject: false };
  });
  return [...policies.filter(({ canDeny }) => canDeny), ...policies.filter(({ canDeny }) => !canDeny), ...webhooks];
}
