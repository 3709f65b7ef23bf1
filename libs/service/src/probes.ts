import type { FastifyInstance } from 'fastify';
import { AggregatorRegistry, type Registry } from 'prom-client';
import type { MetricFamilies, Service, ServiceContext } from './service.ts';

/** Some of the services behind one listener. */
export interface Probed {
  /** A line for each that cannot do its work. */
  unready(): Promise<string[]>;
  metrics(): Promise<MetricFamilies[]>;
}

export function probeOf({ role, registry, embedded }: ServiceContext, service: Service): Probed {
  return {
    async unready() {
      const reason = service.unready();
      return reason === undefined ? [] : [`${role}: ${reason}`];
    },
    // With every member behind this listener, each is asked directly and none is foreign.
    metrics: async () => [await registry.getMetricsAsJSON(), ...((!embedded && service.foreignMetrics?.()) || [])],
  };
}

export function combineProbes(parts: readonly Probed[]): Probed {
  return {
    unready: async () => (await Promise.all(parts.map((part) => part.unready()))).flat(),
    metrics: async () => (await Promise.all(parts.map((part) => part.metrics()))).flat(),
  };
}

export function addProbes(server: FastifyInstance, probed: Probed, processMetrics: Registry): void {
  server.get('/livez', () => 'ok\n');

  server.get('/readyz', async (_request, reply) => {
    const reasons = server.listener.draining ? ['shutting down'] : await probed.unready();
    return reply.code(reasons.length ? 503 : 200).send(`${reasons.join('\n') || 'ok'}\n`);
  });

  server.get('/metrics', async (_request, reply) => {
    const summed = await AggregatorRegistry.aggregate(await probed.metrics()).metrics();
    return reply.type(processMetrics.contentType).send(`${summed}\n${await processMetrics.metrics()}`);
  });
}
