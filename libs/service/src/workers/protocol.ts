import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import type { MetricFamilies } from '../service.ts';
import type { TlsFiles } from '../tls.ts';
import type { RelayCalls, RelayEvents } from './relay.ts';

export interface Forwarded {
  readonly method: 'GET' | 'POST';
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly payload?: string;
}

export interface PrimaryCalls extends RelayCalls {
  /** A worker's first call. Workers count from 1. */
  hello(): { index: number; tls: TlsFiles | undefined };
  listening(url: string): void;
  /** Answers a request, other than a review, that reached a worker. */
  forward(request: Forwarded): Promise<{ status: number; headers: OutgoingHttpHeaders; body: Uint8Array }>;
}

export interface WorkerCalls extends RelayEvents {
  unready(): string[] | Promise<string[]>;
  metrics(): Promise<MetricFamilies[]>;
  shutDown(signal: NodeJS.Signals): void;
}
