import type { MetricsFactory } from '@usher/authorization';
import { createTimings } from '@usher/service';
import type { Counter, Registry } from 'prom-client';

const PREFIX = 'apiserver_authorization_';
const CALL_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const CONDITION_BUCKETS = [0.001, 0.005, 0.01, 0.025, 0.1, 0.2, 0.25];

/** Registers upstream's authorization metrics, with its buckets. */
export async function authorizationMetrics(registry: Registry): Promise<MetricsFactory> {
  const prometheus = await import('prom-client');
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new prometheus.Counter({ name: PREFIX + name, help, labelNames, registers: [registry] });

  const decisions = counter('decisions_total', 'Chains ended by an authorizer.', 'type', 'name', 'decision');
  const failedOpen = counter('webhook_evaluations_fail_open_total', 'Failures taken as no opinion.', 'name', 'result');
  const errors = counter('match_condition_evaluation_errors_total', 'Requests with an error.', 'type', 'name');
  const exclusions = counter('match_condition_exclusions_total', 'Requests that were excluded.', 'type', 'name');
  const calls = createTimings(registry, {
    name: `${PREFIX}webhook_duration_seconds`,
    help: 'Time of each attempt to call an authorizer.',
    buckets: CALL_BUCKETS,
    counter: { name: `${PREFIX}webhook_evaluations_total`, help: 'Attempts to call an authorizer.' },
  });
  const conditions = createTimings(registry, {
    name: `${PREFIX}match_condition_evaluation_seconds`,
    help: "Time of an authorizer's match conditions.",
    buckets: CONDITION_BUCKETS,
  });

  return (type, name) => {
    const labels = { type, name };
    // Bound on first use, so that an authorizer without conditions has no series.
    let observeConditions: ReturnType<typeof conditions> | undefined;
    return {
      decided: (decision) => decisions.inc({ type, name, decision }),
      called: (result, seconds) => calls({ name, result })(seconds),
      failedOpen: (result) => failedOpen.inc({ name, result }),
      conditionsEvaluated({ excluded, erred }, seconds) {
        (observeConditions ??= conditions(labels))(seconds);
        if (excluded) exclusions.inc(labels);
        if (erred) errors.inc(labels);
      },
    };
  };
}
