import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { httpClient } from '@usher/testing';
import { CHART } from './chart.ts';
import { parseObjects, type Rendered } from './local-pod.ts';

export const ALERTS_FILE = join(CHART, 'files/alerts.yaml');

export const rules = (): Rendered[] => parseObjects(readFileSync(ALERTS_FILE, 'utf8'))[0].groups[0].rules;

/** Each query of the dashboard, as Grafana would send it for all namespaces. */
export function dashboardQueries(): string[] {
  const { panels } = JSON.parse(readFileSync(join(CHART, 'files/dashboard.json'), 'utf8'));
  return panels
    .flatMap(({ targets }: Rendered) => targets)
    .map(({ expr }: Rendered) => expr.replaceAll('$namespace', '.*').replaceAll('$__rate_interval', '1m'));
}

/** A client of a Prometheus on loopback. */
export function prometheusAt(port: number) {
  const call = httpClient(`http://127.0.0.1:${port}`);
  return async (query: string): Promise<{ metric: Record<string, string>; value: number }[]> => {
    const { body, text } = await call(`/api/v1/query?${new URLSearchParams({ query })}`);
    if (body?.status !== 'success') throw new Error(`${query}: ${text}`);
    return body.data.result.map(({ metric, value }: Rendered) => ({ metric, value: Number(value[1]) }));
  };
}
