// The objects of a new repository: the examples of its README, and the cases of its tests.
import type { JsonObject } from '@usher/json';
import { dump } from 'js-yaml';
import type { Rule } from './rule.ts';

const yaml = (value: unknown): string => dump(value, { lineWidth: 120, noRefs: true });

/** With no changes, it passes every rule. */
function podSpec({ spec, container }: Rule['breach'] = {}): JsonObject {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  return {
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [{ name: 'app', image: 'registry.example.com/web:1.0.0', securityContext, ...container }],
    ...spec,
  };
}

export function deploymentText(breach?: Rule['breach']): string {
  const labels = { app: 'web' };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec(breach) } };
  return yaml({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec });
}

export function suiteText(policy: string, { breach }: Rule): string {
  const offender = breach.offender ?? 'container app';
  const cases = [
    { name: 'a good Deployment is allowed', object: '../examples/good.yaml', expect: { verdict: 'allow' } },
    {
      name: `a bad Pod is denied, for ${offender}`,
      object: { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec: podSpec(breach) },
      expect: { verdict: 'deny', message: `${offender}: ` },
    },
  ];
  return yaml({ apiVersion: 'usher/v1', kind: 'TestSuite', policies: '../policies', policy, cases });
}
