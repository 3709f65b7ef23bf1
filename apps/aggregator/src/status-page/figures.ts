import type { EvaluatorDetails, FleetStatus, LoadedHook, Report } from '@usher/fleet';

export interface HookRow extends LoadedHook {
  /** Undefined when it is not counted. */
  matched: number | undefined;
  denied: number;
  timed: number;
  seconds: number;
}

type Sample = Report['metrics'][number]['values'][number] & { metricName?: string };

function samplesOf({ metrics }: Report, family: string, suffix = ''): Sample[] {
  const samples: Sample[] = metrics.find(({ name }) => name === family)?.values ?? [];
  return samples.filter(({ metricName = family }) => metricName === family + suffix);
}

const total = (samples: readonly Sample[]): number => samples.reduce((sum, { value }) => sum + value, 0);

/** Reads each family once, since a report can hold thousands of authorization policies. */
function authorizerCounts(report: Report): (hook: LoadedHook) => Omit<HookRow, keyof LoadedHook> {
  const sums = (samples: Sample[], keyOf: (labels: Sample['labels']) => unknown): ((key: string) => number) => {
    const byKey = new Map<unknown, number>();
    for (const { labels, value } of samples) byKey.set(keyOf(labels), (byKey.get(keyOf(labels)) ?? 0) + value);
    return (key) => byKey.get(key) ?? 0;
  };
  const calls = (suffix: string): ((name: string) => number) =>
    sums(samplesOf(report, 'apiserver_authorization_webhook_duration_seconds', suffix), (labels) => labels['name']);
  const [timed, seconds] = [calls('_count'), calls('_sum')];
  const decided = sums(
    samplesOf(report, 'apiserver_authorization_decisions_total'),
    ({ type, name, decision }) => `${type} ${name} ${decision}`,
  );

  return ({ kind, name }) => {
    if (kind === 'AuthorizationWebhook') {
      return {
        matched: undefined,
        denied: decided(`Webhook ${name} denied`),
        timed: timed(name),
        seconds: seconds(name),
      };
    }
    const denied = decided(`${kind} ${name} denied`);
    return { matched: denied + decided(`${kind} ${name} allowed`), denied, timed: 0, seconds: 0 };
  };
}

/** The hooks of the live version, each with its counts summed over the evaluators that run it. */
export function hookRows({ version, members }: FleetStatus, reports: readonly Report[]): HookRow[] {
  const live = new Set(
    members.filter((each) => each.role === 'evaluator' && each.version === version).map(({ id }) => id),
  );
  const rows = new Map<string, HookRow>();
  for (const report of reports) {
    if (report.role !== 'evaluator' || !live.has(report.id)) continue;
    const fromMetrics = authorizerCounts(report);
    for (const hook of (report.details as EvaluatorDetails | undefined)?.hooks ?? []) {
      const { activity } = hook;
      const counts = activity ? { ...activity, matched: activity.evaluated } : fromMetrics(hook);
      const key = JSON.stringify([hook.kind, hook.configuration, hook.name]);
      const row = rows.get(key) ?? { ...hook, matched: undefined, denied: 0, timed: 0, seconds: 0 };
      if (counts.matched !== undefined) row.matched = (row.matched ?? 0) + counts.matched;
      for (const field of ['denied', 'timed', 'seconds'] as const) row[field] += counts[field];
      rows.set(key, row);
    }
  }
  return [...rows.values()];
}

/** What the present evaluators have answered since each started. */
export function reviewTotals(reports: readonly Report[]): { reviews: number; denied: number; seconds: number } {
  const answers = reports.flatMap((report) => samplesOf(report, 'usher_requests_total'));
  return {
    reviews: total(answers),
    denied: total(answers.filter(({ labels }) => labels['result'] === 'denied')),
    seconds: total(reports.flatMap((report) => samplesOf(report, 'usher_request_duration_seconds', '_sum'))),
  };
}
