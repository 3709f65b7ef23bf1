export { Audit, NEVER_AUDITED, type AuditOptions, type Progress, type Scan } from './audit.ts';
export { reportDefinitions } from './definitions.ts';
export type { Verdict } from './ledger.ts';
export { REPORT_APIS, RESULTS, type Finding, type Result } from './report.ts';
export type { Judge } from './round.ts';
export type { Tally } from './summary.ts';
export { coversResource, findTargets, nameOf, type Target } from './targets.ts';
