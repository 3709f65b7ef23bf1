import type { Example, Ledger, Outcome } from './ledger.ts';
import { noResults, type Result } from './report.ts';

export type Counts = Record<Result, number>;

/** What the stored objects come to. Its size does not depend on the cluster's. */
export interface Tally {
  /** Those that some policy applies to. */
  objects: number;
  /** Those with a `fail`. */
  failing: number;
  /** Of those, how many lie in a namespace that the registration exempts. */
  failingExempt: number;
  /** Those that the shadow candidate would newly fail. */
  newlyFailing: number;
  results: Counts;
  /** The worst first, and only so many. */
  policies: { name: string; results: Counts; examples: Example[] }[];
  /** Likewise. Cluster-scoped objects are under `''`. */
  namespaces: { name: string; results: Counts; exempt: boolean }[];
  /** How many of each were left out. */
  omitted: { policies: number; namespaces: number };
}

/** With five short examples each, a tally stays well under a message of the bus. */
const MAX_ROWS = 100;

export function tallyOf(ledger: Ledger): Tally {
  const weights = new Map<string, Map<Outcome, number>>();
  for (const { namespace = '', outcome } of ledger.entries.values()) {
    const inNamespace = weights.get(namespace) ?? new Map<Outcome, number>();
    weights.set(namespace, inNamespace.set(outcome, (inNamespace.get(outcome) ?? 0) + 1));
  }

  const totals = { objects: 0, failing: 0, failingExempt: 0, newlyFailing: 0, results: noResults() };
  const policies = new Map<string, { name: string; results: Counts }>();
  const namespaces: Tally['namespaces'] = [];
  for (const [name, outcomes] of weights) {
    const row = { name, results: noResults(), exempt: false };
    namespaces.push(row);
    for (const [{ results, exempt, newlyFails }, count] of outcomes) {
      const failing = results.some(([, result]) => result === 'fail') ? count : 0;
      totals.objects += results.length ? count : 0;
      totals.failing += failing;
      totals.failingExempt += exempt ? failing : 0;
      totals.newlyFailing += newlyFails ? count : 0;
      row.exempt ||= exempt;
      for (const [policy, result] of results) {
        const ofPolicy = policies.get(policy) ?? { name: policy, results: noResults() };
        policies.set(policy, ofPolicy);
        for (const counts of [totals.results, row.results, ofPolicy.results]) counts[result] += count;
      }
    }
  }
  return {
    ...totals,
    policies: worst([...policies.values()]).map((row) => ({ ...row, examples: ledger.examplesOf(row.name) })),
    namespaces: worst(namespaces),
    omitted: { policies: Math.max(policies.size - MAX_ROWS, 0), namespaces: Math.max(namespaces.length - MAX_ROWS, 0) },
  };
}

function worst<Row extends { name: string; results: Counts }>(rows: Row[]): Row[] {
  const faults = ({ results }: Row): number => results.fail + results.error + results.warn;
  return rows.sort((a, b) => faults(b) - faults(a) || (a.name < b.name ? -1 : 1)).slice(0, MAX_ROWS);
}
