import type { FastifyInstance } from 'fastify';
import { AggregatorRegistry, type Registry } from 'prom-client';
import type { Service, ServiceContext } from './service.ts';

export interface Hosted {
  readonly context: ServiceContext;
  readonly service: Service;
}

/** `/livez`, `/readyz` and `/metrics`, for all the services of one process. */
export function addProbes(server: FastifyInstance, hosted: readonly Hosted[], processMetrics: Registry): void {
  server.get('/livez', () => 'ok\n');

  server.get('/readyz', (_request, reply) => {
    const reasons = hosted.flatMap(({ context, service }) => {
      const reason = server.listener.draining ? 'shutting down' : service.unready();
      return reason === undefined ? [] : [`${context.role}: ${reason}\n`];
    });
    return reply.code(reasons.length ? 503 : 200).send(reasons.join('') || 'ok\n');
  });

  server.get('/metrics', async (_request, reply) => {
    const own = await Promise.all(hosted.map(({ context }) => context.registry.getMetricsAsJSON()));
    const foreign = hosted.flatMap(({ service }) => service.foreignMetrics?.() ?? []);
    const summed = await AggregatorRegistry.aggregate([...own, ...foreign]).metrics();
    return reply.type(processMetrics.contentType).send(`${summed}\n${await processMetrics.metrics()}`);
  });
}
