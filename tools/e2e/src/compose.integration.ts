import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { freePort, httpClient, program, ROOT, scratch, start, until, usherPath, whileRunning } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import { render } from './test-support/chart.ts';
import { named, parseObjects, rewriter, type Rendered } from './test-support/local-pod.ts';
import { prometheusAt } from './test-support/monitoring.ts';

const FOLDER = join(ROOT, 'deploy/compose');
const read = (path: string) => readFileSync(resolve(FOLDER, path), 'utf8');
const { services } = parseObjects(read('compose.yaml'))[0];

/** Stands in for Jaeger's OTLP receiver, and keeps what it is sent. */
async function startCollector(port: number) {
  const received: string[] = [];
  const server = createServer(async (request, response) => {
    received.push(`${request.url} ${await text(request)}`);
    response.end('{}');
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return received;
}

test("the compose file's commands make a fleet that denies, traces, and is counted once", async () => {
  // A container's name reaches only the port on which its own command listens.
  const ports: Record<string, number> = {};
  const replacements: Record<string, string> = { '--addr=0.0.0.0': '--addr=127.0.0.1' };
  for (const [name, { command = [], environment = {} }] of Object.entries<Rendered>(services)) {
    const [listener, port] = /(?:0\.0\.0\.0:|--port=)(\d+)/.exec(
      [...command, ...Object.values(environment)].join(' '),
    )!;
    const local = (ports[name] = await freePort());
    replacements[listener] = listener.startsWith('--') ? `--port=${local}` : `127.0.0.1:${local}`;
    replacements[`${name}:${port}`] = `127.0.0.1:${local}`;
  }
  const prometheusFile = join(scratch(), 'prometheus.yaml');
  for (const volume of Object.values<Rendered>(services).flatMap(({ volumes = [] }) => volumes)) {
    const [source, target] = volume.split(':');
    const bound = source === './prometheus.yaml' ? prometheusFile : resolve(FOLDER, source);
    replacements[target] = source.startsWith('.') ? bound : scratch();
  }
  const localise = rewriter(replacements);
  const scrapeConfig = localise(read('prometheus.yaml'));
  expect(scrapeConfig).not.toMatch(/[a-z]:\d/);
  writeFileSync(prometheusFile, scrapeConfig);

  const traces = await startCollector(ports['jaeger']!);
  const { jaeger: _, ...runnable } = services;
  const running = Object.entries<Rendered>(runnable).map(([name, { build, command, environment = {} }]) => {
    const args: string[] = command.map(localise);
    const env = Object.fromEntries(Object.entries<string>(environment).map(([key, value]) => [key, localise(value)]));
    expect([...args, ...Object.values(env)].join(' ')).not.toMatch(/0\.0\.0\.0|[a-z]:\d/);
    if (!build) return start(program(name === 'nats' ? 'nats-server' : name), args, { env });
    const usher = start(process.execPath, [usherPath(), ...args], { env });
    const call = httpClient(`http://127.0.0.1:${ports[name]}`);
    return whileRunning(usher, async () => (await call('/readyz')).status === 200, 120_000);
  });
  await Promise.all(running);

  const evaluator = httpClient(`http://127.0.0.1:${ports['evaluator']}`);
  for (const name of ['allowed', 'denied', 'denied']) {
    const { body } = await evaluator('/admit', { body: read(join(ROOT, `examples/reviews/${name}.json`)) });
    expect(body.response.allowed).toBe(name === 'allowed');
  }
  await until(() => traces.some((sent) => sent.startsWith('/v1/traces ') && sent.includes('usher-evaluator')));

  // Wait for a scrape that began after the aggregator had the counts too.
  const aggregator = httpClient(`http://127.0.0.1:${ports['aggregator']}`);
  await until(async () => /^usher_requests_total\{.*denied.*\} 2$/m.test((await aggregator('/metrics')).text));
  const headers = { authorization: `Bearer ${read('operator-token').trim()}` };
  expect((await aggregator('/decisions', { headers })).status).toBe(200);
  const since = Date.now() / 1000;
  const query = prometheusAt(ports['prometheus']!);
  await until(async () => (await query(`timestamp(up) > ${since} and up == 1`)).length === 5, 120_000);
  expect(await query('sum(usher_requests_total)')).toMatchObject([{ value: 3 }]);
  expect(await query('usher_config_drift')).toMatchObject([{ value: 0 }]);
  expect(await query('usher_fleet_member_info{state="current"}')).toHaveLength(5);
  expect(await query('ALERTS{alertname="UsherCountedTwice"}')).toEqual([]);
});

test("the chart's PodMonitor keeps the same metrics of the aggregator", async () => {
  const { spec } = named(await render({ shape: 'fleet', monitoring: { podMonitor: true } }), 'PodMonitor', 'usher');
  const [{ regex, action }] = parseObjects(read('prometheus.yaml'))[0].scrape_configs[1].metric_relabel_configs;
  expect(spec.podMetricsEndpoints).toContainEqual({
    port: 'status',
    metricRelabelings: [{ sourceLabels: ['__name__'], regex, action }],
  });
});
