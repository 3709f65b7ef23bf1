import { messageOf } from '@usher/basics';
import { RemoteError } from '@usher/bus';
import {
  NO_CANDIDATE,
  NO_KEYS,
  OperatorError,
  requestActivation,
  requestPromotion,
  type VersionReport,
} from '@usher/fleet';
import {
  pageOf,
  RouteError,
  type OperatorHandler,
  type Query,
  type OperatorRoutes,
  type ServiceContext,
} from '@usher/service';
import type { FleetView } from './fleet-view.ts';

function asRouteError(error: unknown): never {
  if (error instanceof OperatorError) throw new RouteError(error.status, error.message);
  throw error instanceof RemoteError ? new RouteError(409, messageOf(error)) : error;
}

/** What `GET /version` answers with a `limit`: one page of each list, and their lengths. */
export interface VersionPage extends VersionReport {
  readonly policyCount: number;
  readonly changeCount: number;
}

function pagedVersion(report: VersionReport, query: Query): VersionPage {
  const [policies, changes] = [pageOf(report.policies, query), pageOf(report.changes, query)];
  return {
    ...report,
    policies: policies.items,
    changes: changes.items,
    policyCount: policies.total,
    changeCount: changes.total,
  };
}

export function addVersionRoutes(operator: OperatorRoutes, { bus, embedded }: ServiceContext, view: FleetView): void {
  operator.read('/versions', () => {
    const { version, candidate, history } = view.status();
    return { live: version, candidate: candidate?.version ?? null, history };
  });
  operator.read('/version', async ({ query }) => {
    const report = await view.version(query['version'] ?? 'live', query['against']).catch(asRouteError);
    return query['limit'] ? pagedVersion(report, query) : report;
  });
  operator.read('/candidate', () => {
    const report = view.candidate();
    if (!report) throw new RouteError(404, NO_CANDIDATE);
    return report;
  });

  const swap =
    (request: typeof requestActivation, fallback?: string): OperatorHandler =>
    ({ body }) => {
      // An aggregator has no signing key, so that its token is never enough to change a fleet's policy.
      if (!embedded) throw new RouteError(409, 'only usher serve swaps by URL; for a fleet, give --nats-url');
      const { version = fallback } = (body ?? {}) as { version?: unknown };
      if (typeof version !== 'string') throw new RouteError(400, 'give a version');
      return request(bus, NO_KEYS, version).catch(asRouteError);
    };
  operator.write('/activate', swap(requestActivation));
  operator.write('/promote', swap(requestPromotion, 'candidate'));
}
