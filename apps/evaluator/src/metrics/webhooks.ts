import type { WebhookObserver, WebhookResult } from '@usher/dialects/kubernetes';
import type { Logger } from 'pino';
import { Counter, Histogram, type Registry } from 'prom-client';

const PREFIX = 'apiserver_admission_webhook_';

/** Upstream's cap, which bounds the number of series. */
const MAX_CODE = 600;

/** The `error_type` of each result that refuses the request. */
const REJECTIONS: Partial<Record<WebhookResult, string>> = {
  denied: 'no_error',
  'failed-closed': 'calling_webhook_error',
  'bad-patch': 'apiserver_internal_error',
};

/** Registers upstream's webhook metrics and logs failed calls. Call it once, and use the result for every version. */
export function webhookObserver(registry: Registry, log: Logger): WebhookObserver {
  const registers = [registry];
  const counter = (name: string, help: string, labels: string[]): Counter =>
    new Counter({ name: PREFIX + name, help, labelNames: ['name', 'type', ...labels], registers });
  const requests = counter('request_total', 'Calls of admission webhooks.', ['operation', 'code', 'rejected']);
  const rejections = counter('rejection_count', 'Requests refused by a webhook, or because it failed.', [
    'operation',
    'error_type',
    'rejection_code',
  ]);
  const failedOpen = counter('fail_open_count', 'Failed webhook calls that failurePolicy Ignore let through.', []);
  const durations = new Histogram({
    name: `${PREFIX}admission_duration_seconds`,
    help: 'Time taken by a webhook call, the bus included.',
    labelNames: ['name', 'type', 'operation', 'rejected'],
    buckets: [0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 25],
    registers,
  });

  return ({ name, phase, configuration, failurePolicy }) => {
    const type = phase === 'mutate' ? 'admit' : 'validating';
    return ({ result, operation, seconds, error, ...sample }) => {
      const code = Math.min(sample.code, MAX_CODE);
      const errorType = REJECTIONS[result];
      const rejected = String(errorType !== undefined || (result === 'canceled' && failurePolicy === 'Fail'));
      durations.observe({ name, type, operation, rejected }, seconds);
      requests.inc({ name, type, operation, code, rejected });
      if (errorType) rejections.inc({ name, type, operation, error_type: errorType, rejection_code: code });
      if (result === 'failed-open') failedOpen.inc({ name, type });
      if (result === 'failed-open' || result === 'failed-closed' || result === 'bad-patch') {
        log.warn({ webhook: name, configuration, result, code, error }, 'a webhook failed');
      }
    };
  };
}
