import type { MetricsFactory } from '@usher/authorization';
import type { Registry } from 'prom-client';

const PREFIX = 'apiserver_authorization_';
const CONDITION_BUCKETS = [0.001, 0.005, 0.01, 0.025, 0.1, 0.2, 0.25];

/** Registers upstream's authorization metrics. */
export async function authorizationMetrics(registry: Registry): Promise<MetricsFactory> {
  const { Counter, Histogram } = await import('prom-client');
  const family = (
    name: string,
    help: string,
    labelNames: string[],
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } => ({
    name: PREFIX + name,
    help,
    labelNames,
    registers: [registry],
  });
  const [ofCall, ofAuthorizer] = [
    ['name', 'result'],
    ['type', 'name'],
  ];

  const decisions = new Counter(
    family('decisions_total', 'Chains ended by an authorizer.', [...ofAuthorizer, 'decision']),
  );
  const calls = new Counter(family('webhook_evaluations_total', 'Attempts to call an authorizer.', ofCall));
  const callSeconds = new Histogram(family('webhook_duration_seconds', 'Time of each attempt.', ofCall));
  const failedOpen = new Counter(
    family('webhook_evaluations_fail_open_total', 'Failed calls taken as no opinion.', ofCall),
  );
  const errors = new Counter(
    family('match_condition_evaluation_errors_total', 'Requests on which a match condition erred.', ofAuthorizer),
  );
  const exclusions = new Counter(
    family(
      'match_condition_exclusions_total',
      'Requests that a match condition kept from an authorizer.',
      ofAuthorizer,
    ),
  );
  const conditionSeconds = new Histogram({
    ...family('match_condition_evaluation_seconds', "Time of an authorizer's match conditions.", ofAuthorizer),
    buckets: CONDITION_BUCKETS,
  });

  return (type, name) => {
    const decided = {
      allowed: decisions.labels(type, name, 'allowed'),
      denied: decisions.labels(type, name, 'denied'),
    };
    const labels = { type, name };
    return {
      decided: (decision) => decided[decision].inc(),
      called(result, seconds) {
        calls.inc({ name, result });
        callSeconds.observe({ name, result }, seconds);
      },
      failedOpen: (result) => failedOpen.inc({ name, result }),
      conditionsEvaluated({ excluded, erred }, seconds) {
        conditionSeconds.observe(labels, seconds);
        if (excluded) exclusions.inc(labels);
        if (erred) errors.inc(labels);
      },
    };
  };
}
