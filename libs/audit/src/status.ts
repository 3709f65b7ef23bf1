import type { Progress } from './audit.ts';
import type { PassedOver } from './scope.ts';
import type { Tally } from './summary.ts';

/** What `GET /audit` answers. Its size does not depend on the cluster's. */
export interface AuditStatus extends Progress, Tally {
  /** The member that leads. */
  auditor: string;
  version: string;
  /** The version that `newlyFailing` is about. */
  candidate?: string | undefined;
  passedOver: PassedOver[];
}

/** Finds the leading auditor's among the members' reports. */
export function auditStatusOf(reports: readonly { details?: unknown }[]): AuditStatus | undefined {
  return reports.map(({ details }) => (details as { audit?: AuditStatus } | undefined)?.audit).find(Boolean);
}

/** One line, for the fleet's status. */
export function describeAudit({ scanning, lastScan, objects, failing, failingExempt, reports }: AuditStatus): string {
  const exempt = failingExempt > 0 ? ` (${failingExempt} in exempt namespaces)` : '';
  return [
    scanning
      ? `scanning: ${scanning.judged} objects so far, and ${scanning.resourcesDone} of ${scanning.resources} resources`
      : `the last scan ended at ${lastScan?.finishedAt}`,
    `${failing} of ${objects} objects fail${exempt}`,
    ...(reports.pending > 0 ? [`${reports.pending} reports wait to be written`] : []),
  ].join('; ');
}
