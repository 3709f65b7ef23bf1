// Which reviews are logged, and what is taken from each.
import { randomUUID } from 'node:crypto';
import { isForSecret, type Decision, type HookDecision } from '@usher/admission';
import type { AdmissionRequest, ObjectMeta, SubjectAccessReviewSpec } from '@usher/api';
import { shortName, type Finding, type SecretSight } from './case.ts';
import type { DecisionWriter } from './writer.ts';

export interface DecisionLog {
  /** `secrets` says which hooks may have looked a Secret up, and so may quote one while they judge something else. */
  admission(request: AdmissionRequest, decision: Decision, route: string, version: string, secrets: SecretSight): void;
  accessDenied(spec: SubjectAccessReviewSpec, finding: Finding, version: string): void;
}

const isEventful = ({ evaluation, action }: HookDecision): boolean =>
  action !== 'none' || evaluation === 'error' || evaluation === 'excepted';

const holdsSecret = (request: AdmissionRequest): boolean =>
  isForSecret(request) || request.kind.kind === 'Secret' || request.kind.group === 'authentication.k8s.io';

/** A Pod that a controller creates has only a prefix until the server names it, and that is what its events show. */
function nameOf({ name, object }: AdmissionRequest): unknown {
  const metadata = object?.metadata as (Partial<ObjectMeta> & { generateName?: string }) | undefined;
  return name || metadata?.name || metadata?.generateName;
}

export function logReviews(writer: DecisionWriter): DecisionLog {
  return {
    admission(request, { allowed, hooks, warnings, violations }, route, version, secrets) {
      if (allowed && warnings.length === 0 && !hooks.some(isEventful) && !writer.isSampled()) return;
      writer.add(request.uid, nameOf(request), {
        version,
        route,
        operation: shortName(request.operation),
        kind: shortName(request.kind.kind),
        subresource: shortName(request.subResource) || undefined,
        namespace: shortName(request.namespace),
        user: shortName(request.userInfo?.username),
        dryRun: request.dryRun === true || undefined,
        allowed,
        findings: hooks.filter(isEventful),
        warnings,
        violations,
        secrets: holdsSecret(request) ? 'all' : secrets,
      });
    },
    accessDenied({ user, resourceAttributes: target, nonResourceAttributes: other }, finding, version) {
      writer.add(randomUUID(), target?.name ?? other?.path, {
        version,
        route: 'authorize',
        operation: shortName(target?.verb ?? other?.verb),
        kind: shortName(target?.group ? `${target.resource}.${target.group}` : target?.resource),
        subresource: shortName(target?.subresource) || undefined,
        namespace: shortName(target?.namespace),
        user: shortName(user),
        allowed: false,
        findings: [finding],
        warnings: [],
        violations: [],
        secrets: 'none',
      });
    },
  };
}
