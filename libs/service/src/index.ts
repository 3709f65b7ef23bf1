export { MAX_BODY_BYTES } from './body.ts';
export { openBus } from './bus-flags.ts';
export { addAuthority, createCertificates, dropOldAuthorities, renewServingPair } from './certificate-folder.ts';
export { accessCluster, inventoryFlags, type ClusterAccess, type ClusterAccessOptions } from './cluster.ts';
export { runCommand, UsherCommand } from './command.ts';
export { configurationFlags, treatmentFlags, type ConfigurationOptions } from './configuration-flags.ts';
export {
  clusterFlags,
  clusterObjectsFlag,
  collect,
  parseCount,
  parseDuration,
  readSecretsFlag,
  type ClusterOptions,
  nowFlag,
} from './flags.ts';
export { createHealth, type Health, type Need, type ServiceProblem } from './health.ts';
export {
  addReviewRoutes,
  refusal,
  reviewFlags,
  type Exchange,
  type Reply,
  type ReviewHandler,
  type ReviewOptions,
} from './reviews.ts';
export type { ReviewBody } from './review-body.ts';
export * from './registration-flags.ts';
export type { Role } from './role.ts';
export {
  CommandError,
  type MetricFamilies,
  type Service,
  type ServiceContext,
  type ServiceDefinition,
} from './service.ts';
export { preloadHost, runAlone, serviceCommand } from './service-command.ts';
export { annotateSpan, traced } from './tracing.ts';
export { createTimings, type Observe } from './timings.ts';
export { moduleFlags, offlineOutsideFlags, outsideFlags, registryFlags } from './outside-flags.ts';
export { operatorClientFlags, withOperator, type OperatorClientOptions } from './operator/client.ts';
export { RouteError, type GuardOptions } from './operator/guard.ts';
export {
  createOperatorRoutes,
  operatorFlags,
  type OperatorHandler,
  type OperatorRoutes,
  type Query,
} from './operator/routes.ts';
export { lineFile, type AppendLines } from './line-file.ts';
export { pageOf, wholeParameter, type Page } from './operator/page.ts';
