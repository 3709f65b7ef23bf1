import type { Source } from '@usher/admission';
import { ORIGINS, unpackSnapshot, type Origins } from '@usher/fleet';
import { RouteError, type OperatorRoutes, type ServiceContext } from '@usher/service';
import type { FleetView } from '../fleet-view.ts';
import { catalogOf, type Catalog } from './catalog.ts';
import { listExceptions } from './exceptions.ts';
import { describePolicy, listPolicies, policiesNamed, type PolicyReport } from './policies.ts';

/** A watcher that is slow or absent costs a page only its files and coverage. */
const ORIGINS_TIMEOUT_MS = 500;

/** The live version is read when it is first asked for. While NATS is down, the one that was read still serves. */
export function followCatalog({ bus }: ServiceContext, view: FleetView): () => Promise<Catalog> {
  let last: { version: string; catalog: Promise<Catalog> } | undefined;
  async function read(version: string): Promise<Catalog> {
    const { configuration } = await unpackSnapshot(version, (name) => bus.objects.get(name), { withModules: false });
    return catalogOf(version, configuration);
  }
  return async () => {
    const { version } = view.status();
    if (!version) throw new RouteError(404, 'no version is live yet');
    if (last?.version !== version) last = { version, catalog: read(version) };
    const asked = last;
    return asked.catalog.catch((error: unknown) => {
      if (last === asked) last = undefined;
      throw error;
    });
  };
}

export function addCatalogRoutes(
  operator: OperatorRoutes,
  { bus }: ServiceContext,
  view: FleetView,
  live: () => Promise<Catalog>,
): void {
  function originsOf(source?: Source): Promise<Origins> {
    const object = source && { kind: source.kind, name: source.metadata.name, namespace: source.metadata.namespace };
    return bus.request(ORIGINS, { object }, { timeoutMs: ORIGINS_TIMEOUT_MS }).catch(() => ({}));
  }

  operator.read('/policies', async ({ query }) => {
    const [catalog, counts, origins] = await Promise.all([live(), view.counts(), originsOf()]);
    return listPolicies(catalog, counts, origins, query);
  });
  operator.read('/policy', async ({ query }): Promise<PolicyReport> => {
    const [catalog, counts] = await Promise.all([live(), view.counts()]);
    const policies = policiesNamed(catalog, query['name']).map(async (policy) =>
      describePolicy(policy, catalog, counts, await originsOf(policy.source)),
    );
    return { version: catalog.version, policies: await Promise.all(policies) };
  });
  operator.read('/exceptions', async ({ query }) => listExceptions(await live(), await view.counts(), query));
}
