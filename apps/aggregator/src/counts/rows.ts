// What the console counts, as it is found in a member's report.
import { fullName } from '@usher/admission';
import type { EvaluatorDetails, LoadedHook, Report } from '@usher/fleet';
import type { Figures } from './sums.ts';

type Sample = Report['metrics'][number]['values'][number] & { metricName?: string };

export const REVIEW_TIMES = 'usher_request_duration_seconds';
export const AUTHORIZER_KIND = 'AuthorizationWebhook';
export const REVIEWS_ROW = 'reviews';

export const policyRow = (kind: string, tier: string | undefined, name: string): string =>
  `${kind} ${tier ?? ''} ${name}`;
export const hookRow = (hook: LoadedHook): string => policyRow(hook.kind, hook.tier ?? 'static', fullName(hook));
export const exceptionRow = (name: string): string => `exception ${name}`;

const samplesOf = ({ metrics }: Report, family: string): Sample[] =>
  metrics.find(({ name }) => name === family)?.values ?? [];

function add(figures: Figures, name: string, value: number): void {
  figures[name] = (figures[name] ?? 0) + value;
}

/** `allowed`, `denied`, `refused`, `seconds`, and under each bucket's bound the reviews that took no longer. */
export function reviewFigures(report: Report): Figures {
  const figures: Figures = {};
  for (const { metricName, labels, value } of samplesOf(report, REVIEW_TIMES)) {
    if (metricName?.endsWith('_bucket')) add(figures, String(labels['le']), value);
    else if (metricName?.endsWith('_sum')) add(figures, 'seconds', value);
    else add(figures, labels['result'] === 'no-opinion' ? 'allowed' : String(labels['result']), value);
  }
  return figures;
}

export function rowsOf(report: Report): Map<string, Figures> {
  const rows = new Map<string, Figures>([[REVIEWS_ROW, reviewFigures(report)]]);
  const row = (key: string): Figures => rows.get(key) ?? (rows.set(key, {}).get(key) as Figures);
  const { hooks = [], exceptions = {} } = (report.details ?? {}) as Partial<EvaluatorDetails>;

  for (const hook of hooks) {
    for (const [count, value] of Object.entries(hook.activity ?? {})) add(row(hookRow(hook)), count, value);
  }
  for (const [name, uses] of Object.entries(exceptions)) add(row(exceptionRow(name)), 'uses', uses);

  // Authorization is counted only in the metrics.
  for (const { labels, value } of samplesOf(report, 'apiserver_authorization_decisions_total')) {
    const kind = labels['type'] === 'Webhook' ? AUTHORIZER_KIND : String(labels['type']);
    const figures = row(policyRow(kind, undefined, String(labels['name'])));
    add(figures, 'evaluated', value);
    if (labels['decision'] === 'denied') add(figures, 'denied', value);
  }
  for (const { metricName, labels, value } of samplesOf(report, 'apiserver_authorization_webhook_duration_seconds')) {
    if (metricName?.endsWith('_bucket')) continue;
    const figures = row(policyRow(AUTHORIZER_KIND, undefined, String(labels['name'])));
    add(figures, metricName?.endsWith('_sum') ? 'seconds' : 'timed', value);
  }
  return rows;
}
