import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { podRequest, startUsher, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import { manifestFolder, startHook } from './test-support/fleet.ts';

test('OTEL_PROPAGATORS and OTEL_EXPORTER_OTLP_PROTOCOL apply, and an unknown value is named', async () => {
  const exports: { type?: string; body: Buffer }[] = [];
  const receiver = createServer(async (request, response) => {
    exports.push({ type: request.headers['content-type'], body: await buffer(request).catch(() => Buffer.of()) });
    response.end();
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => receiver.close().closeAllConnections());
  let atHook: Record<string, unknown> = {};
  await using hook = await startHook((headers) => (atHook = headers));
  await using usher = await startUsher(['serve', '--manifests', manifestFolder(1, hook).path], {
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
      OTEL_PROPAGATORS: 'B3multi, jaeger,xray',
      OTEL_BSP_SCHEDULE_DELAY: '50',
    },
  });

  const traceId = 'ab'.repeat(16);
  const body = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: podRequest() };
  await usher.call('/validate', { body, headers: { b3: `${traceId}-${'cd'.repeat(8)}-1` } });
  expect.soft(atHook).toMatchObject({ 'x-b3-traceid': traceId, 'uber-trace-id': expect.stringContaining(traceId) });
  expect.soft(atHook).not.toHaveProperty('traceparent');
  expect((await until(() => exports[0])).type).toBe('application/x-protobuf');
  await until(() => exports.some(({ body }) => body.includes(Buffer.from(traceId, 'hex'))));
  expect(usher.output.stderr).toMatch(/propagator .*xray.* is not supported/);
});
