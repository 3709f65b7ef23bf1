import { join, resolve } from 'node:path';
import type { Certificates } from './certificates.ts';
import { ROOT } from './files.ts';
import { httpClient, type Answer, type Call } from './http.ts';
import { run, start, whileRunning, type Finished, type ProcessOptions, type Running } from './processes.ts';

export interface Usher extends Running {
  url: string;
  call: Call;
  /** Posts an AdmissionReview of `request`. */
  review(route: string, request: unknown): Promise<Answer>;
  /** The sum of a metric's samples that have these labels, or undefined when there is none. */
  metric(name: string, labels?: Record<string, string>): Promise<number | undefined>;
  logs(): Record<string, unknown>[];
}

export interface UsherOptions extends ProcessOptions {
  /** Serve TLS with these. The default is plain HTTP. */
  tls?: Certificates;
  /** The default is any free one. */
  port?: number;
  /** False returns as soon as it listens. */
  ready?: boolean;
  /** Another build's command. */
  path?: string;
}

export const usherPath = (): string => resolve(process.env['USHER'] ?? join(ROOT, 'dist/usher.js'));

export function runUsher(args: readonly string[], options?: ProcessOptions): Promise<Finished> {
  return run(process.execPath, [usherPath(), ...args], options);
}

/** Starts a listening command, such as `['serve', '--manifests', folder]`, and waits until it is ready. */
export async function startUsher(args: readonly string[], options: UsherOptions = {}): Promise<Usher> {
  const { tls, port = 0, ready = true, path = usherPath() } = options;
  const transport = tls
    ? ['--tls-cert-file', tls.files.cert, '--tls-private-key-file', tls.files.key]
    : ['--insecure-http'];
  const running = start(process.execPath, [path, ...args, '--listen', `127.0.0.1:${port}`, ...transport], options);
  const logs = (): Record<string, unknown>[] => parseLogs(running.output.stderr);
  const url = String(await whileRunning(running, () => logs().find(({ msg }) => msg === 'listening')?.['url']));
  const call = httpClient(url, tls && { ca: tls.ca, cert: tls.clientCert, key: tls.clientKey });
  if (ready) await whileRunning(running, async () => (await call('/readyz')).status === 200);
  return {
    ...running,
    url,
    call,
    logs,
    review: (route, request) =>
      call(route, { body: { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request } }),
    metric: async (name, labels) => sumOfSamples((await call('/metrics')).text, name, labels),
  };
}

export function parseLogs(text: string): Record<string, unknown>[] {
  const wholeLines = text.split('\n').slice(0, -1);
  return wholeLines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line) as Record<string, unknown>);
}

export function sumOfSamples(scrape: string, name: string, labels: Record<string, string> = {}): number | undefined {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const values = scrape
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
    .filter((line) => pairs.every((pair) => line.includes(`{${pair}`) || line.includes(`,${pair}`)))
    .map((line) => Number(line.slice(line.lastIndexOf(' ') + 1)));
  return values.length ? values.reduce((sum, value) => sum + value) : undefined;
}
