import { openDecisionReader, type RetentionOptions } from '@usher/decisions';
import { auditStatusOf } from '@usher/audit';
import { DEFAULT_EXPIRY_MS, verifyKeyFlag } from '@usher/fleet';
import {
  createOperatorRoutes,
  operatorFlags,
  parseDuration,
  RouteError,
  type GuardOptions,
  type ServiceDefinition,
} from '@usher/service';
import { Option, type Command } from 'commander';
import { addCatalogRoutes, followCatalog } from './catalog/routes.ts';
import { addConsole } from './console/page.ts';
import { addFleetMetrics } from './fleet-metrics.ts';
import { createFleetView, type AggregatorOptions } from './fleet-view.ts';
import { addVersionRoutes } from './version-routes.ts';

function aggregatorFlags(command: Command): void {
  command.addOption(
    new Option('--member-expiry <duration>', 'how long a lost member stays listed')
      .argParser(parseDuration)
      .default(DEFAULT_EXPIRY_MS, '2m'),
  );
}

export const aggregator: ServiceDefinition<AggregatorOptions & GuardOptions & Partial<RetentionOptions>> = {
  role: 'aggregator',
  flags: [aggregatorFlags, operatorFlags, verifyKeyFlag],
  create(context, options) {
    const view = createFleetView(context, options);
    addFleetMetrics(context.registry, view.status);
    const operator = createOperatorRoutes(context, options);
    const decisions = openDecisionReader(context, options);
    operator.status('/fleet', view.status);
    addVersionRoutes(operator, context, view);
    const catalog = followCatalog(context, view);
    addCatalogRoutes(operator, context, view, catalog);
    operator.read('/traffic', async () => (await view.counts()).traffic());
    operator.read('/decisions', ({ query }) => decisions.find(query));
    operator.read('/audit', async () => {
      const status = auditStatusOf(await view.reports());
      if (!status) throw new RouteError(404, 'no auditor leads: run usher auditor, or usher serve with --audit');
      return status;
    });
    return {
      routes(server) {
        operator.mount(server);
        const hasToken = Boolean(options.operatorTokenFile);
        addConsole(server, { embedded: context.embedded, hasToken, status: view.status, catalog });
      },
      start: async () => view.start(),
      unready: view.unready,
      foreignMetrics: view.foreignMetrics,
      async stop() {
        await Promise.all([operator.stop(), decisions.stop()]);
        await view.stop();
      },
    };
  },
};
