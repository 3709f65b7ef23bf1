import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { podRequest, startNats, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import { manifestFolder, startHook, startMember, untilEdition } from './test-support/fleet.ts';

interface Span {
  service: string;
  name: string;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
}

interface Export {
  resourceSpans: {
    resource: { attributes: { key: string; value: { stringValue: string } }[] };
    scopeSpans: { spans: Span[] }[];
  }[];
}

async function startReceiver() {
  const spans: Span[] = [];
  const server = createServer(async (request, response) => {
    for (const { resource, scopeSpans } of ((await json(request).catch(() => undefined)) as Export)?.resourceSpans ??
      []) {
      const service = resource.attributes.find(({ key }) => key === 'service.name')!.value.stringValue;
      spans.push(...scopeSpans.flatMap((scope) => scope.spans.map((span) => ({ ...span, service }))));
    }
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { spans, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test('a request through evaluator, dispatcher and webhook is one trace, and so is a swap', async () => {
  const [{ url }, { spans, url: endpoint }] = await Promise.all([startNats(), startReceiver()]);
  let atHook = '';
  await using hook = await startHook((headers) => (atHook = String(headers['traceparent'])));
  const files = manifestFolder(1, hook);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_BSP_SCHEDULE_DELAY: '100' };
  const [evaluator] = await Promise.all([
    startMember('evaluator', url, [], { env }),
    startMember('dispatcher', url, [], { env }),
    startMember('watcher', url, ['--manifests', files.path], { env }),
  ]);

  const [traceId, caller] = ['ab'.repeat(16), 'cd'.repeat(8)];
  const body = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: podRequest() };
  const answer = await evaluator.call('/validate', { body, headers: { traceparent: `00-${traceId}-${caller}-01` } });
  expect(answer.body.response.allowed).toBe(true);
  const [, hookTrace, hookParent] = atHook.split('-');
  expect(hookTrace).toBe(traceId);
  const services = await until(() => {
    const chain: string[] = [];
    for (let id = hookParent; id !== caller;) {
      const span = spans.find((each) => each.traceId === traceId && each.spanId === id)!;
      chain.unshift(span.service);
      id = span.parentSpanId;
    }
    return chain;
  });
  expect([...new Set(services)]).toEqual(['usher-evaluator', 'usher-dispatcher']);

  files.write(2);
  await untilEdition(2, [evaluator]);
  const swap = await until(() => spans.find(({ name }) => name === 'hold'));
  const steps = () =>
    spans.filter((each) => each.traceId === swap.traceId).map(({ service, name }) => `${service} ${name}`);
  await until(() => steps().length === 6);
  expect(steps().sort()).toEqual([
    'usher-dispatcher prepare',
    'usher-evaluator prepare',
    'usher-watcher commit',
    'usher-watcher hold',
    'usher-watcher prepare',
    'usher-watcher swap',
  ]);
});
