// One resource's report, in either of the two APIs. They differ only in their names.
import { createHash } from 'node:crypto';
import type { KubeObject } from '@usher/api';
import { canonicalJson } from '@usher/json';

export const RESULTS = ['error', 'fail', 'warn', 'skip', 'pass'] as const;
export type Result = (typeof RESULTS)[number];

/** What one policy made of a stored object. */
export interface Finding {
  policy: string;
  rule?: string | undefined;
  result: Result;
  message?: string | undefined;
  severity?: string | undefined;
  category?: string | undefined;
  properties?: Record<string, string> | undefined;
}

/** The object that a report is about. */
export interface Scope {
  apiVersion: string;
  kind: string;
  namespace?: string | undefined;
  name: string;
  uid: string;
}

export interface ReportApi {
  group: string;
  version: string;
  namespaced: { kind: string; resource: string };
  cluster: { kind: string; resource: string };
}

/** The first that a cluster serves is written. */
export const REPORT_APIS: readonly ReportApi[] = [
  {
    group: 'wgpolicyk8s.io',
    version: 'v1alpha2',
    namespaced: { kind: 'PolicyReport', resource: 'policyreports' },
    cluster: { kind: 'ClusterPolicyReport', resource: 'clusterpolicyreports' },
  },
  {
    group: 'openreports.io',
    version: 'v1alpha1',
    namespaced: { kind: 'Report', resource: 'reports' },
    cluster: { kind: 'ClusterReport', resource: 'clusterreports' },
  },
];

export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const SOURCE = 'usher';

/** Together these keep a report under 1 MB, and so within what etcd takes. */
const MAX_RESULTS = 250;
const MAX_MESSAGE_LENGTH = 1000;

/** All of a report that a scan decides. */
export interface Content {
  scope: Scope;
  summary: Record<Result, number>;
  results: Finding[];
}

export const reportName = (uid: string): string => `${SOURCE}-${uid}`;

export function scopeOf({ apiVersion, kind, metadata: { namespace, name, uid = '' } }: KubeObject): Scope {
  return { apiVersion, kind, namespace, name, uid };
}

export function noResults(): Record<Result, number> {
  return { pass: 0, fail: 0, warn: 0, error: 0, skip: 0 };
}

/** Worst first, so that what a long report leaves out is what passed. The summary counts all. */
export function contentOf(scope: Scope, findings: readonly Finding[]): Content {
  const summary = noResults();
  for (const { result } of findings) summary[result]++;
  const keyOf = ({ result, policy, rule = '', message = '' }: Finding): string =>
    `${RESULTS.indexOf(result)}\0${policy}\0${rule}\0${message}`;
  const results = findings
    .map((finding) => ({ key: keyOf(finding), finding }))
    .sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
    .slice(0, MAX_RESULTS)
    .map(({ finding }) => ({ ...finding, message: shortened(finding.message) }));
  return { scope, summary, results };
}

/** By way of UTF-8, as the server stores it: the cut may split a surrogate pair. */
function shortened(message: string | undefined): string | undefined {
  return message ? Buffer.from(message.slice(0, MAX_MESSAGE_LENGTH)).toString() : undefined;
}

/** Takes a stored report too. It ignores timestamps, and whatever else a server or another tool adds. */
export function digestOf({ scope, summary, results }: Partial<Content>): string {
  const said = (results ?? []).map(({ policy, rule, result, message, severity, category, properties }) => [
    [policy, rule, result, message, severity, category],
    properties && canonicalJson(properties),
  ]);
  const text = JSON.stringify([scope?.uid, scope?.name, RESULTS.map((result) => summary?.[result] ?? 0), said]);
  return createHash('sha256').update(text).digest().toString('base64', 0, 12);
}

export function reportOf(api: ReportApi, { scope, summary, results }: Content, nowMs: number): KubeObject {
  const { apiVersion, kind, namespace, name, uid } = scope;
  const timestamp = { seconds: Math.floor(nowMs / 1000), nanos: 0 };
  const report = {
    apiVersion: `${api.group}/${api.version}`,
    kind: (namespace ? api.namespaced : api.cluster).kind,
    metadata: {
      name: reportName(uid),
      namespace,
      labels: { [MANAGED_BY]: SOURCE },
      ownerReferences: [{ apiVersion, kind, name, uid }],
    },
    scope,
    summary,
    results: results.map((finding) => ({ ...finding, source: SOURCE, scored: true, timestamp })),
  };
  return report as unknown as KubeObject;
}

/** The uid of the object that a report of Usher's is about. Undefined for any other report. */
export function ownerOf({ metadata: { name, labels } }: KubeObject): string | undefined {
  const prefix = reportName('');
  return labels?.[MANAGED_BY] === SOURCE && name.startsWith(prefix) ? name.slice(prefix.length) : undefined;
}
