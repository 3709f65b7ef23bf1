export { aggregator } from './aggregator.ts';
export type { ExceptionPage, ExceptionRow } from './catalog/exceptions.ts';
export type { PolicyDetail, PolicyPage, PolicyReport, PolicyRow } from './catalog/policies.ts';
export type { TrafficReport } from './counts/counts.ts';
export type { TrafficPoint } from './counts/traffic.ts';
export type { VersionPage } from './version-routes.ts';
