// Puts a stored object before the engine, as the request that would create it as it stands.
import { answeringOutside, type HookDescription, type OutsidePort, type Rule } from '@usher/admission';
import type { AdmissionRequest, KubeObject } from '@usher/api';
import { compileAdmission, describeCoverage, readsOf, type EngineOptions } from '@usher/dialects';
import { isSecret } from '@usher/inventory';
import type { JsonObject } from '@usher/json';
import type { Configuration } from '@usher/manifests';
import { findingOf, headOf } from './findings.ts';
import type { Verdict } from './ledger.ts';
import type { Finding } from './report.ts';
import type { Judge } from './round.ts';
import { auditedRules, isBound, passedOverAmong, WHO_ASKS, whyPassedOver, type PassedOver } from './scope.ts';
import { coversResource, type Target } from './targets.ts';

/** One version of the policies, compiled for stored objects. */
export interface AuditPolicies {
  readonly version: string;
  readonly hooks: readonly HookDescription[];
  readonly rules: readonly Rule[];
  readonly passedOver: readonly PassedOver[];
  findings(object: KubeObject, target: Target, signal: AbortSignal): Promise<Finding[]>;
}

export type AuditPorts = Pick<EngineOptions, 'cluster' | 'inventory' | 'clock' | 'callWasm'> & {
  outside?: OutsidePort;
};

const AUDITOR = { username: 'usher-auditor', groups: ['system:authenticated'] };
/** As long as kube-apiserver would wait. */
const REVIEW_MS = 30_000;

function requestOf(object: KubeObject, { group, version, kind, resource }: Target): AdmissionRequest {
  const { uid = '', name, namespace } = object.metadata;
  return {
    uid,
    kind: { group, version, kind },
    resource: { group, version, resource },
    name,
    // The server reports a namespace as being inside itself.
    namespace: !group && resource === 'namespaces' ? name : namespace,
    operation: 'CREATE',
    userInfo: AUDITOR,
    object: object as unknown as JsonObject,
    oldObject: null,
    dryRun: false,
    options: { kind: 'CreateOptions', apiVersion: 'meta.k8s.io/v1' },
  };
}

const onlyReading =
  (outside: OutsidePort): OutsidePort =>
  (question, ...rest) =>
    question.topic === 'http' && question.method !== 'GET' ? undefined : outside(question, ...rest);

export async function compileAudit(
  configuration: Configuration,
  version: string,
  { outside, ...ports }: AuditPorts,
): Promise<AuditPolicies> {
  const runs = (hook: HookDescription): boolean => !whyPassedOver(hook);
  const answerers = outside && [answeringOutside(onlyReading(outside))];
  const engine = await compileAdmission(configuration, { ...ports, answerers, runs });
  const { hooks } = engine;
  // Compiling tells more of a hook than its definition does.
  const idle = new Set(hooks.filter((hook) => !runs(hook)).map(({ source }) => source.metadata));
  const personal = hooks.filter((hook) => isBound(hook) && whyPassedOver(hook) === WHO_ASKS);
  const halves = (['mutate', 'validate'] as const).filter((half) =>
    hooks.some((hook) => hook.phase === half && runs(hook)),
  );
  // What a guest looks up is not seen from here.
  const guestsReadSecrets = readsOf(configuration, 'sandbox').some(isSecret);

  return {
    version,
    hooks,
    rules: auditedRules(describeCoverage(configuration).filter(({ source }) => !idle.has(source.metadata))),
    passedOver: passedOverAmong(hooks),
    async findings(object, target, signal) {
      const request = requestOf(object, target);
      let sawSecret = false;
      const context = {
        background: true,
        skipWebhooks: true,
        skipOutside: !outside,
        deadline: performance.now() + REVIEW_MS,
        signal,
        onSecret: () => void (sawSecret = true),
      };
      const findings: Finding[] = [];
      for (const half of halves) {
        for (const decision of (await engine.review(request, half, context)).hooks) {
          const { hook } = decision;
          if (hook)
            findings.push(findingOf(decision, hook, sawSecret || (guestsReadSecrets && hook.runsIn === 'sandbox')));
        }
      }
      // A report that is written anyway says what it leaves out.
      for (const hook of findings.length > 0 ? personal : []) {
        if (!hook.match.resourceRules?.some((rule) => coversResource(rule, 'CREATE', target))) continue;
        findings.push({ ...headOf(hook), result: 'skip', message: `not audited: ${WHO_ASKS}` });
      }
      return findings;
    },
  };
}

const failedPolicies = (findings: readonly Finding[]): string[] =>
  findings.flatMap(({ policy, result }) => (result === 'fail' || result === 'error' ? policy : []));

/** Only the live version's findings are reported. A candidate's are compared with them, and dropped. */
export function judgeBy(
  live: AuditPolicies,
  candidate: AuditPolicies | undefined,
  isExempt: (namespace: string) => Promise<boolean>,
): Judge {
  return {
    version: live.version,
    rules: [...live.rules, ...(candidate?.rules ?? [])],
    async judge(object, target, signal): Promise<Verdict> {
      const found = await live.findings(object, target, signal);
      const failing = failedPolicies(found);
      const next = candidate ? failedPolicies(await candidate.findings(object, target, signal)) : [];
      const { namespace } = requestOf(object, target);
      const exempt = found.length > 0 && namespace !== undefined && (await isExempt(namespace));
      const marked = (finding: Finding): Finding => ({
        ...finding,
        properties: { ...finding.properties, exempt: 'true' },
      });
      return {
        findings: exempt ? found.map(marked) : found,
        exempt,
        newlyFails: next.some((policy) => !failing.includes(policy)),
      };
    },
  };
}
