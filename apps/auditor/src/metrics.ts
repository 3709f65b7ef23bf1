import { RESULTS, type AuditOptions, type AuditStatus } from '@usher/audit';
import type { ServiceContext } from '@usher/service';
import { Counter, Gauge } from 'prom-client';

type Sample = readonly [value: number | undefined, labels?: Record<string, string>];

/** Only the leader has a status, so the sums over a fleet count each object once. */
export function auditMetrics(
  { id, registry }: ServiceContext,
  status: () => AuditStatus | undefined,
): Required<Pick<AuditOptions, 'wrote' | 'finished'>> {
  const registers = [registry];
  const gauge = (name: string, help: string, labelNames: string[], read: (status: AuditStatus) => Sample[]): Gauge =>
    new Gauge({
      name: `usher_audit_${name}`,
      help,
      labelNames: ['member', ...labelNames],
      registers,
      collect() {
        this.reset();
        const now = status();
        for (const [value, labels] of now ? read(now) : [])
          if (value !== undefined) this.set({ member: id, ...labels }, value);
      },
    });

  gauge('objects', 'Stored objects that some policy applies to.', [], ({ objects }) => [[objects]]);
  gauge('failing_objects', 'Stored objects that fail a policy.', ['exempt'], ({ failing, failingExempt }) => [
    [failing - failingExempt, { exempt: 'false' }],
    [failingExempt, { exempt: 'true' }],
  ]);
  gauge('newly_failing_objects', 'Stored objects that the shadow candidate would newly fail.', [], (now) => [
    [now.candidate ? now.newlyFailing : undefined],
  ]);
  gauge('results', 'Results of the policies with the most faults.', ['policy', 'result'], ({ policies }) =>
    policies.flatMap(({ name, results }) =>
      RESULTS.map((result): Sample => [results[result], { policy: name, result }]),
    ),
  );
  gauge('scan_judged_objects', 'Objects that the running scan has judged.', [], (now) => [[now.scanning?.judged]]);
  gauge('last_scan_timestamp_seconds', 'When the last scan ended.', [], ({ lastScan }) => [
    [lastScan && Date.parse(lastScan.finishedAt) / 1000],
  ]);
  gauge('last_scan_duration_seconds', 'How long the last scan took.', [], ({ lastScan }) => [[lastScan?.seconds]]);
  gauge('pending_reports', 'Reports that wait to be written or removed.', [], ({ reports }) => [[reports.pending]]);

  const scans = new Counter({ name: 'usher_audit_scans_total', help: 'Scans that ran to their end.', registers });
  const writes = new Counter({
    name: 'usher_audit_report_writes_total',
    help: 'Reports that were created, updated or deleted.',
    labelNames: ['verb'],
    registers,
  });
  for (const verb of ['create', 'update', 'delete']) writes.inc({ verb }, 0);
  return { wrote: (verb) => writes.inc({ verb }), finished: () => scans.inc() };
}
