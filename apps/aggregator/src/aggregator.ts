import { DEFAULT_EXPIRY_MS, verifyKeyFlag } from '@usher/fleet';
import { parseDuration, type ServiceDefinition } from '@usher/service';
import { Option, type Command } from 'commander';
import { addFleetMetrics } from './fleet-metrics.ts';
import { createFleetView, type AggregatorOptions } from './fleet-view.ts';
import { renderStatusPage, statusPageHeaders } from './status-page/page.ts';

function aggregatorFlags(command: Command): void {
  command.addOption(
    new Option('--member-expiry <duration>', 'how long a lost member stays listed')
      .argParser(parseDuration)
      .default(DEFAULT_EXPIRY_MS, '2m'),
  );
}

export const aggregator: ServiceDefinition<AggregatorOptions> = {
  role: 'aggregator',
  flags: [aggregatorFlags, verifyKeyFlag],
  create(context, options) {
    const view = createFleetView(context, options);
    addFleetMetrics(context.registry, view.status);
    return {
      routes(server) {
        server.get('/fleet', () => view.status());
        server.get('/', async (_request, reply) =>
          reply.headers(statusPageHeaders()).send(renderStatusPage(view.status(), await view.reports())),
        );
      },
      start: async () => view.start(),
      unready: view.unready,
      foreignMetrics: view.foreignMetrics,
      stop: view.stop,
    };
  },
};
