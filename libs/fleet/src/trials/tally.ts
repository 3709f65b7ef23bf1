// What one evaluator has found by judging live reviews by a candidate too.
import { defineTopic } from '@usher/bus';
import type { ServiceContext } from '@usher/service';
import type { Identity } from '../messages.ts';
import { TICK_MS } from '../timing.ts';

export const COUNTS = ['reviews', 'changed', 'newlyDenied', 'newlyAllowed', 'skipped'] as const;

/** `reviews` were judged by both versions. `skipped` ones were not, for want of time or of a sandbox. */
export type Counts = Record<(typeof COUNTS)[number], number>;

export interface ChangeExample {
  /** An access review has none. */
  readonly uid?: string | undefined;
  readonly time: string;
  readonly operation: string;
  readonly kind: string;
  readonly name?: string | undefined;
  readonly user?: string | undefined;
  /** What the policy says or does in each version. Both are empty for a Secret. */
  readonly before: readonly string[];
  readonly after: readonly string[];
}

export interface ChangeGroup {
  readonly policy: string;
  /** Empty for what lies in no namespace. */
  readonly namespace: string;
  /** As in `usher diff`, such as `denied`. */
  readonly type: string;
  readonly description: string;
  readonly count: number;
  readonly examples: readonly ChangeExample[];
}

export interface Findings extends Counts {
  /** The hooks that matched but were not run. */
  readonly leftOut: readonly string[];
  readonly changes: readonly ChangeGroup[];
}

/** Whether a review would newly go to a hook that no trial runs, such as a webhook or a rule on signatures. */
export const hasUntried = ({ changes }: Findings): boolean =>
  changes.some(({ type }) => type === 'call-added' || type === 'call-changed');

/** Each holds all since the trial began, so a lost one costs nothing and a watcher that starts later learns it all. */
export const TALLIES = defineTopic<Identity & Findings & { readonly trial: string }>('usher.fleet.tally');

/** With these a tally stays under a megabyte, and is usually a few kilobytes. */
const MAX_GROUPS = 200;
const MAX_EXAMPLES = 3;
const MAX_LEFT_OUT = 50;
const OTHERS = '(others)';

/** A tally that has not changed is sent this often. */
export const REPEAT_TICKS = 3;

/** Adds up findings in bounded room. Past `MAX_GROUPS` a policy's namespaces share a group, and then all policies do. */
export class Sum {
  readonly counts: Counts = { reviews: 0, changed: 0, newlyDenied: 0, newlyAllowed: 0, skipped: 0 };
  readonly #leftOut = new Set<string>();
  readonly #groups = new Map<string, ChangeGroup>();

  add(findings: Partial<Findings>): this {
    for (const name of COUNTS) this.counts[name] += findings[name] ?? 0;
    for (const name of findings.leftOut ?? []) if (this.#leftOut.size < MAX_LEFT_OUT) this.#leftOut.add(name);
    for (const group of findings.changes ?? []) this.#addGroup(group);
    return this;
  }

  /** New denials come first, and then whatever is commonest. */
  get findings(): Findings {
    const rank = ({ type }: ChangeGroup): number => Number(type !== 'denied');
    const changes = [...this.#groups.values()].sort((a, b) => rank(a) - rank(b) || b.count - a.count);
    return { ...this.counts, leftOut: [...this.#leftOut].sort(), changes };
  }

  #addGroup(given: ChangeGroup): void {
    const keyOf = ({ policy, namespace, type }: ChangeGroup): string => JSON.stringify([policy, namespace, type]);
    const fits = (group: ChangeGroup, most: number): boolean =>
      this.#groups.size < most || this.#groups.has(keyOf(group));
    let group = given;
    if (!fits(group, MAX_GROUPS)) group = { ...group, namespace: OTHERS, examples: [] };
    if (!fits(group, 2 * MAX_GROUPS)) group = { ...group, policy: OTHERS };
    const { count = 0, examples = [] } = this.#groups.get(keyOf(group)) ?? {};
    this.#groups.set(keyOf(group), {
      ...group,
      count: count + group.count,
      examples: [...examples, ...group.examples].slice(0, MAX_EXAMPLES),
    });
  }
}

export interface Tally {
  readonly trial: string;
  add(findings: Partial<Findings>): void;
  /** Sends it a last time. */
  close(): void;
}

export function openTally({ id, role, instance, bus }: ServiceContext, trial: string): Tally {
  const sum = new Sum();
  let ticksLeft = 0;
  function send(): void {
    ticksLeft = REPEAT_TICKS;
    bus.publish(TALLIES, { id, role, instance, trial, ...sum.findings });
  }
  const timer = setInterval(() => --ticksLeft <= 0 && send(), TICK_MS);
  return {
    trial,
    add(findings) {
      sum.add(findings);
      ticksLeft = 0;
    },
    close() {
      clearInterval(timer);
      send();
    },
  };
}
