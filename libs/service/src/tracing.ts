import type * as OpenTelemetry from '@opentelemetry/api';
import { chooseExporter, choosePropagator } from './tracing-choices.ts';

export type TraceHeaders = Readonly<Record<string, string>>;
export type SpanAttributes = Readonly<Record<string, string | number | boolean | undefined>>;

export interface SpanOptions {
  /** Headers that may carry the caller's trace context. Without them, the parent is the span that is running. */
  parent?: Readonly<Record<string, string | string[] | undefined>> | undefined;
  attributes?: SpanAttributes | undefined;
  kind?: 'server' | 'client';
}

const NO_HEADERS: TraceHeaders = Object.freeze({});

/** Set only while traces are exported. */
let api: typeof OpenTelemetry | undefined;

/** Starts exporting if the standard `OTEL_*` variables name an endpoint. The result flushes and stops. */
export async function startTracing(
  service: string,
  instance: string,
  warn: (message: string) => void,
): Promise<() => Promise<void>> {
  const { env } = process;
  const hasEndpoint = env['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'] || env['OTEL_EXPORTER_OTLP_ENDPOINT'];
  const isOff = env['OTEL_SDK_DISABLED']?.toLowerCase() === 'true' || env['OTEL_TRACES_EXPORTER'] === 'none';
  if (!hasEndpoint || isOff) return async () => undefined;

  const [loaded, sdk, resources, exporter, propagator] = await Promise.all([
    import('@opentelemetry/api'),
    import('@opentelemetry/sdk-trace-node'),
    import('@opentelemetry/resources'),
    chooseExporter(warn),
    choosePropagator(warn),
  ]);
  const provider = new sdk.NodeTracerProvider({
    resource: resources
      .resourceFromAttributes({ 'service.name': service, 'service.instance.id': instance })
      .merge(resources.detectResources({ detectors: [resources.envDetector] })),
    spanProcessors: [new sdk.BatchSpanProcessor(exporter)],
  });
  provider.register({ propagator });
  api = loaded;
  return () => provider.shutdown().catch(() => warn('the last traces could not be sent'));
}

/** Runs `work` in a span, and hands it the headers that continue the trace. With tracing off it is a plain call. */
export function traced<T>(name: string, options: SpanOptions, work: (headers: TraceHeaders) => T): T {
  if (!api) return work(NO_HEADERS);
  const { context, propagation, trace, SpanKind, SpanStatusCode, ROOT_CONTEXT } = api;
  const parent = options.parent ? propagation.extract(ROOT_CONTEXT, options.parent) : context.active();
  const kind = options.kind && { server: SpanKind.SERVER, client: SpanKind.CLIENT }[options.kind];

  return trace.getTracer('usher').startActiveSpan(name, { kind, attributes: options.attributes }, parent, (span) => {
    const headers = {};
    propagation.inject(context.active(), headers);
    // An error's text may quote the object under review, so the span records only that there was one.
    const fail = (): void => span.setStatus({ code: SpanStatusCode.ERROR }).end();
    try {
      const result = work(headers);
      if (result instanceof Promise) result.then(() => span.end(), fail);
      else span.end();
      return result;
    } catch (error) {
      fail();
      throw error;
    }
  });
}

/** Adds to the running span. `attributes` is called only when there is one. */
export function annotateSpan(attributes: () => SpanAttributes): void {
  api?.trace.getActiveSpan()?.setAttributes(attributes());
}

export function currentTraceId(): string | undefined {
  return api?.trace.getActiveSpan()?.spanContext().traceId;
}
