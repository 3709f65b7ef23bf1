import { DURATION_UNITS, durationMs } from '@usher/basics';
import { InvalidArgumentError, type Command } from 'commander';

/** For a flag that may repeat. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Reads a time in RFC 3339, or a date's first instant in UTC, as milliseconds since 1970. */
function parseTime(text: string): number {
  const time = /^\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d))?$/.test(text) ? Date.parse(text) : NaN;
  if (Number.isNaN(time)) throw new InvalidArgumentError('Give a time with its zone, such as 2027-03-01T00:00:00Z.');
  return time;
}

export function nowFlag(command: Command): void {
  command.option('--now <time>', 'judge as at this time, such as 2027-03-01T00:00:00Z', parseTime);
}

export interface ClusterOptions {
  kubeconfig?: string;
  inCluster?: boolean;
  clusterObjects?: string;
}

export function clusterFlags(command: Command): void {
  command
    .option('--kubeconfig <file>', 'the cluster to read from; without this or --in-cluster, none is contacted')
    .option('--in-cluster', "read from the cluster as this Pod's service account");
}

export function clusterObjectsFlag(command: Command): void {
  command.option('--cluster-objects <file>', 'Namespaces, CRDs and other objects of a cluster, from a file read once');
}

export function readSecretsFlag(command: Command): void {
  command.option('--read-secrets', "let policies look up one of the cluster's Secrets by its name");
}

const WITH_DAYS = new Map([...DURATION_UNITS, ['d', 8.64e13]]);

/** Reads a flag such as `500ms`, `30s` or `1h30m` as milliseconds. */
export function parseDuration(text: string): number {
  const ms = /^\d/.test(text) ? durationMs(text, WITH_DAYS) : undefined;
  if (ms === undefined) throw new InvalidArgumentError('Give a duration with a unit, such as 500ms, 30s or 1h30m.');
  return ms;
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}
