import type { AdmissionObserver, HookDescription } from '@usher/admission';
import { createTimings, type Observe } from '@usher/service';
import { Counter, type Registry } from 'prom-client';

const CHECK_BUCKETS = [0.0000005, 0.001, 0.01, 0.1, 1];
const CONDITION_BUCKETS = [0.001, 0.005, 0.01, 0.025, 0.1, 0.2, 0.25];
const CONDITIONS = 'apiserver_admission_match_condition_';

/** Upstream's labels. It calls every policy's conditions "validate", those of a mutating policy too. */
function conditionLabels({ name, phase, runsIn }: HookDescription): Record<string, string> {
  if (runsIn !== 'dispatcher') return { name, kind: 'policy', type: 'validate' };
  return { name, kind: 'webhook', type: phase === 'mutate' ? 'admit' : 'validating' };
}

/** Upstream's metrics of policies and match conditions. A series appears with its first event, as it does there. */
export function policyObserver(registry: Registry): AdmissionObserver {
  const checks = (stage: string, what: string): ReturnType<typeof createTimings> =>
    createTimings(registry, {
      name: `apiserver_${stage}_admission_policy_check_duration_seconds`,
      help: `Time taken by ${what}.`,
      buckets: CHECK_BUCKETS,
      counter: { name: `apiserver_${stage}_admission_policy_check_total`, help: `The number of ${what}.` },
    });
  const validations = checks('validating', 'validations that failed or erred');
  const mutations = checks('mutating', 'mutations');

  const conditions = createTimings(registry, {
    name: `${CONDITIONS}evaluation_seconds`,
    help: "Time taken by a hook's match conditions.",
    buckets: CONDITION_BUCKETS,
  });
  const counter = (name: string, help: string): Counter =>
    new Counter({
      name: CONDITIONS + name,
      help,
      labelNames: ['name', 'kind', 'type', 'operation'],
      registers: [registry],
    });
  const errors = counter('evaluation_errors_total', 'Match conditions that erred.');
  const exclusions = counter('exclusions_total', 'Requests that a match condition kept from a webhook.');

  return {
    policy({ name, phase }, binding) {
      const series: Record<string, Observe> = {};
      const create = (enforcement_action: string, error_type: string): Observe => {
        const labels = { policy: name, policy_binding: binding, error_type };
        return phase === 'mutate' ? mutations(labels) : validations({ ...labels, enforcement_action });
      };
      return (action, errorType, seconds) => (series[action + errorType] ??= create(action, errorType))(seconds);
    },
    matchConditions(hook) {
      const labels = conditionLabels(hook);
      const series: Record<string, Observe> = {};
      return (result, operation, seconds) => {
        (series[operation] ??= conditions({ ...labels, operation }))(seconds);
        if (result === 'error') errors.inc({ ...labels, operation });
        if (result === 'excluded' && labels.kind === 'webhook') exclusions.inc({ ...labels, operation });
      };
    },
  };
}
