// The OTEL_* variables that choose between packages, which the SDK leaves to its caller.
import type { TextMapPropagator } from '@opentelemetry/api';
import type { SpanExporter } from '@opentelemetry/sdk-trace-node';

type Warn = (message: string) => void;

/** As the specification asks: an empty variable is unset, and case does not matter. */
const setting = (name: string): string | undefined => process.env[name]?.trim().toLowerCase() || undefined;

export async function chooseExporter(warn: Warn): Promise<SpanExporter> {
  const protocol =
    setting('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? setting('OTEL_EXPORTER_OTLP_PROTOCOL') ?? 'http/json';
  if (protocol === 'http/protobuf')
    return new (await import('@opentelemetry/exporter-trace-otlp-proto')).OTLPTraceExporter();
  if (protocol !== 'http/json') {
    warn(
      `the OTLP protocol ${JSON.stringify(protocol)} is not supported, so traces are sent as http/json: ` +
        "name the collector's HTTP port, usually 4318",
    );
  }
  return new (await import('@opentelemetry/exporter-trace-otlp-http')).OTLPTraceExporter();
}

export async function choosePropagator(warn: Warn): Promise<TextMapPropagator> {
  const [core, b3, jaeger] = await Promise.all([
    import('@opentelemetry/core'),
    import('@opentelemetry/propagator-b3'),
    import('@opentelemetry/propagator-jaeger'),
  ]);
  const known = new Map<string, TextMapPropagator>([
    ['tracecontext', new core.W3CTraceContextPropagator()],
    ['baggage', new core.W3CBaggagePropagator()],
    ['b3', new b3.B3Propagator()],
    ['b3multi', new b3.B3Propagator({ injectEncoding: b3.B3InjectEncoding.MULTI_HEADER })],
    ['jaeger', new jaeger.JaegerPropagator()],
  ]);
  const names = new Set((setting('OTEL_PROPAGATORS') ?? 'tracecontext,baggage').split(',').map((name) => name.trim()));
  for (const name of names) {
    if (!name || name === 'none' || known.has(name)) continue;
    warn(`the propagator ${JSON.stringify(name)} is not supported; there are ${[...known.keys()].join(', ')} and none`);
  }
  return new core.CompositePropagator({ propagators: [...names].flatMap((name) => known.get(name) ?? []) });
}
