// The Kubernetes Policy Working Group's wgpolicyk8s.io/v1alpha2: a PolicyReport for each namespace, and a
// ClusterPolicyReport for the rest.
import { stringifyJson, type Json } from '@usher/json';
import { stringifyYaml } from '@usher/manifests';
import { describePosition, otherWarnings, type Finding, type Report, type Result } from '../check/result.ts';
import { describeProblem } from './text.ts';

const STATUSES = ['pass', 'fail', 'warn', 'error', 'skip'] as const;

interface Entry {
  policy: string;
  result: (typeof STATUSES)[number];
  rule?: string | undefined;
  message?: string | undefined;
  properties?: Record<string, string | undefined>;
}

function statusOf({ cause, action }: Finding): Entry['result'] {
  return cause === 'error' ? 'error' : action === 'Deny' ? 'fail' : 'warn';
}

function entriesOf(result: Result): Entry[] {
  const entries: Entry[] = [
    ...result.violations.map((finding) => {
      const { policy, binding: rule, message, expression } = finding;
      return { policy, rule, result: statusOf(finding), message, properties: { expression } };
    }),
    ...result.ignored.map(({ policy, binding: rule, text }): Entry => ({
      policy,
      rule,
      result: 'error',
      message: text,
    })),
    ...result.excepted.map(({ policy, binding: rule, exception, message }): Entry => ({
      policy,
      rule,
      result: 'skip',
      message,
      properties: { exceptions: exception },
    })),
    ...otherWarnings(result).map((message): Entry => ({ policy: 'usher', result: 'warn', message })),
    ...result.passed.map((policy): Entry => ({ policy, result: 'pass' })),
    ...result.leftOut.map((policy): Entry => ({
      policy,
      result: 'skip',
      message: `the ${result.needRegistries?.includes(policy) ? 'policy' : 'webhook'} was left out`,
    })),
  ];
  const { object, position, operation, pod } = result;
  const shared = {
    operation,
    file: position && describePosition(position),
    judged: pod ? 'the Pod it would create' : undefined,
  };
  return entries.map((entry) => ({ ...entry, resources: [object], properties: { ...entry.properties, ...shared } }));
}

function document(namespace: string | undefined, entries: Entry[]): string {
  const report = {
    apiVersion: 'wgpolicyk8s.io/v1alpha2',
    kind: namespace ? 'PolicyReport' : 'ClusterPolicyReport',
    metadata: { name: 'usher', namespace },
    summary: Object.fromEntries(
      STATUSES.map((status) => [status, entries.filter(({ result }) => result === status).length]),
    ),
    results: entries.map((entry) => ({ source: 'usher', ...entry })),
  };
  // By way of JSON, which leaves out what is undefined. Kubernetes' YAML reader refuses half a surrogate pair.
  const wellFormed = (_: string, value: Json): Json =>
    typeof value === 'string' ? Buffer.from(value).toString() : value;
  return `---\n${stringifyYaml(JSON.parse(stringifyJson(report), wellFormed) as Json)}`;
}

export function policyReport({ results, problems, classifications }: Report): string {
  const namespaces = new Map<string | undefined, Entry[]>(results.map(({ object }) => [object.namespace, []]));
  if (problems.length || !results.length) {
    namespaces.set(
      undefined,
      problems.map((problem) => ({ policy: 'usher', result: 'error', message: describeProblem(problem) })),
    );
  }
  const classified = (entry: Entry): Entry => ({ ...entry, ...classifications?.get(entry.policy) });
  for (const result of results) namespaces.get(result.object.namespace)?.push(...entriesOf(result).map(classified));
  return [...namespaces].map(([namespace, entries]) => document(namespace, entries)).join('');
}
