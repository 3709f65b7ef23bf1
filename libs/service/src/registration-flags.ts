// The flags that say how a cluster calls Usher, for the services and for `usher registration`.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { InvalidArgumentError, type Command } from 'commander';
import { splitCertificates } from './certificates.ts';
import type { ClusterOptions } from './flags.ts';
import { CommandError } from './service.ts';

export const matching =
  (pattern: RegExp, advice: string) =>
  (text: string): string => {
    if (pattern.test(text)) return text;
    throw new InvalidArgumentError(advice);
  };

export const repeated =
  (parse: (text: string) => string) =>
  (text: string, earlier: string[] = []): string[] => [...earlier, parse(text)];

export const parseLabel = matching(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'Give one name of a-z, 0-9 and -.');
export const parseName = matching(/^[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?$/, 'Give one name of a-z, 0-9, - and dots.');

export function parseWebhookUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'https:' || url.username || url.password || url.search || url.hash) {
    throw new InvalidArgumentError('kube-apiserver takes only an https URL without a user, a query or a fragment.');
  }
  if (/\/(mutate|validate|admit|authorize)\/?$/.test(url.pathname))
    throw new InvalidArgumentError('Leave out the route.');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

export interface ServiceName {
  name: string;
  port: number;
  namespace?: string;
}

export function parseServiceName(text: string): ServiceName {
  const [, namespace, name = '', port = '443'] = /^(?:([^/]*)\/)?([^:]*)(?::([1-9]\d*))?$/.exec(text) ?? [];
  if (!name || Number(port) > 65_535)
    throw new InvalidArgumentError('Give NAME or NAME:PORT, or NAMESPACE/ before either.');
  return {
    name: parseLabel(name),
    port: Number(port),
    ...(namespace !== undefined && { namespace: parseLabel(namespace) }),
  };
}

/** Takes only the certificates, so that a key in the same file is never given away. */
export function readCaBundle(file: string): string {
  const blocks = splitCertificates(readFileSync(file, 'utf8'));
  if (blocks.length === 0) throw new CommandError(`${file} holds no PEM certificate`);
  try {
    return btoa(blocks.map((block) => new X509Certificate(block).toString()).join(''));
  } catch (cause) {
    throw new CommandError(`${file} holds a damaged certificate`, 2, { cause });
  }
}

export interface RegistrationOptions {
  registrationName: string;
  staticRegistration?: string;
  namespace?: string;
}

export function registrationFlags(command: Command): void {
  command
    .option('--registration-name <name>', "the name of Usher's webhook configurations", parseName, 'usher')
    .option('--static-registration <file>', "find those through kube-apiserver's AdmissionConfiguration instead")
    .option('--namespace <name>', "where Usher runs (default: with --in-cluster, this Pod's)", parseLabel);
}

export function ownNamespace({ namespace, inCluster }: RegistrationOptions & ClusterOptions): string | undefined {
  if (namespace || !inCluster) return namespace;
  return readFileSync('/var/run/secrets/kubernetes.io/serviceaccount/namespace', 'utf8').trim();
}

export interface ExemptionOptions {
  exemptNamespace?: string[];
  exemptUser?: string[];
  defaultExemptions: boolean;
}

export function exemptionFlags(command: Command): void {
  command
    .option('--exempt-namespace <name>', 'one more namespace to exempt; may repeat', repeated(parseLabel))
    .option('--exempt-user <name>', 'a user to exempt; may repeat', repeated(String))
    .option('--no-default-exemptions', "do not exempt the control plane and Usher's namespace");
}
