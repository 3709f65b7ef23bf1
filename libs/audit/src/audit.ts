import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@usher/basics';
import type { ApiClient } from '@usher/kube';
import { Ledger } from './ledger.ts';
import { REPORT_APIS } from './report.ts';
import { Round, type Judge } from './round.ts';
import { tallyOf, type Tally } from './summary.ts';
import { findTargets, nameOf, type Target, type Targets } from './targets.ts';
import { Upkeep } from './upkeep.ts';
import type { WriterOptions } from './writer.ts';

export interface AuditOptions extends Omit<WriterOptions, 'drifted'> {
  /** From the end of one scan to the start of the next. */
  intervalMs: number;
  finished?(scan: Scan): void;
}

/** A scan that has ended. */
export interface Scan {
  version: string;
  /** RFC 3339. */
  finishedAt: string;
  seconds: number;
  /** Objects that it read. */
  judged: number;
}

export interface Progress {
  /** Present during a scan. */
  scanning?: { version: string; judged: number; resourcesDone: number; resources: number } | undefined;
  lastScan?: Scan | undefined;
  reports: { api: string | undefined; stored: number; pending: number };
}

/** How soon a CRD that is installed after its policy is audited. */
const REDISCOVER_MS = 30_000;
const RETRY_MS = 2000;
/** An error may be an outage of a sandbox or a registry. While errors last, each wait is four times the one before. */
const AFTER_ERRORS_MS = 30_000;
/** A tally walks the whole ledger. */
const TALLY_MS = 1000;

/** Events and reports come and go too fast to be worth a report each, and Secrets are never listed. */
export const NEVER_AUDITED: readonly string[] = [
  'events',
  'events.events.k8s.io',
  'secrets',
  ...REPORT_APIS.flatMap(({ group, namespaced, cluster }) =>
    [namespaced, cluster].map(({ resource }) => `${resource}.${group}`),
  ),
];

/** The work of one leader: it scans, follows changes and keeps the reports, until `signal` aborts. */
export class Audit {
  readonly stopped: Promise<unknown>;
  readonly #ledger = new Ledger();
  readonly #upkeep: Upkeep;
  #judge: Judge;
  #restart = new AbortController();
  #round: Round | undefined;
  #startedAt: number | undefined;
  #lastScan: Scan | undefined;
  #erredInARow = 0;
  #failure: string | undefined;
  #tally: { of: number; at: number; tally: Tally } | undefined;

  constructor(
    readonly client: ApiClient,
    judge: Judge,
    readonly options: AuditOptions,
    signal: AbortSignal,
  ) {
    this.#judge = judge;
    const round = (): Round | undefined => (this.#round?.signal.aborted ? undefined : this.#round);
    this.#upkeep = new Upkeep({ ...options, client, ledger: this.#ledger, round });
    signal.addEventListener('abort', () => this.#restart.abort());
    this.stopped = Promise.all([this.#upkeep.run(signal), this.#run(signal)]);
  }

  /** Drops the running scan, if any, and starts another. */
  rescan(judge = this.#judge): void {
    this.#judge = judge;
    this.#restart.abort();
  }

  progress(): Progress {
    const { api, reports: stored, pending } = this.#upkeep;
    const { done = 0, of = 0 } = this.#round?.progress ?? {};
    const scanning = {
      version: this.#judge.version,
      judged: this.#round?.count ?? 0,
      resourcesDone: done,
      resources: of,
    };
    return {
      scanning: this.#startedAt === undefined ? undefined : scanning,
      lastScan: this.#lastScan,
      reports: { api, stored, pending },
    };
  }

  tally(): Tally {
    const [of, at] = [this.#ledger.clock, performance.now()];
    if (!this.#tally || (this.#tally.of !== of && at - this.#tally.at > TALLY_MS)) {
      this.#tally = { of, at, tally: tallyOf(this.#ledger) };
    }
    return this.#tally.tally;
  }

  problems(): string[] {
    return [...(this.#failure ? [this.#failure] : (this.#round?.problems() ?? [])), ...this.#upkeep.problems()];
  }

  async #run(term: AbortSignal): Promise<void> {
    while (!term.aborted) {
      const { signal } = (this.#restart = new AbortController());
      this.#startedAt = performance.now();
      this.#round = undefined;
      try {
        await this.#runRound(this.#judge, signal);
      } catch (error) {
        if (!signal.aborted) this.#failure = `cannot discover what to audit: ${messageOf(error)}`;
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      }
    }
  }

  async #runRound(judge: Judge, signal: AbortSignal): Promise<void> {
    const found = await this.#discover(judge, signal);
    signal.throwIfAborted();
    this.#failure = undefined;
    const scanned = (): void => this.#scanned(round);
    const judged = (uid: string, urgent: boolean): void => this.#upkeep.consider(uid, urgent);
    const round = (this.#round = new Round(
      { client: this.client, ledger: this.#ledger, judged, scanned },
      judge,
      found,
      signal,
    ));
    const running = round.run();
    scanned();
    await Promise.all([running, this.#restartOnNewTargets(round).catch(() => {})]);
  }

  async #discover({ rules }: Judge, signal: AbortSignal): Promise<Targets> {
    const { targets, unknown } = await findTargets(this.client, rules, 'CREATE', signal);
    // What cannot be watched, such as metrics, is not stored either.
    const isStored = (target: Target): boolean => target.verbs.includes('watch') && target.verbs.includes('create');
    return {
      targets: targets.filter((target) => isStored(target) && !NEVER_AUDITED.includes(nameOf(target))),
      unknown,
    };
  }

  async #restartOnNewTargets({ judge, found, signal }: Round): Promise<void> {
    const describe = ({ targets, unknown }: Targets): string => JSON.stringify([targets, [...unknown.keys()]]);
    for (;;) {
      await sleep(found.unknown.size ? REDISCOVER_MS / 6 : REDISCOVER_MS, undefined, { signal });
      const now = await this.#discover(judge, signal).catch(() => found);
      // An API that has just gone down is no reason to scan the others again.
      if (now.unknown.size <= found.unknown.size && describe(now) !== describe(found)) return this.rescan();
    }
  }

  #scanned({ progress, judge, count, signal }: Round): void {
    if (progress.done < progress.of || signal.aborted) return;
    this.#upkeep.sweep();
    if (this.#startedAt === undefined) return;
    const seconds = Math.round(performance.now() - this.#startedAt) / 1000;
    this.#lastScan = { version: judge.version, finishedAt: new Date().toISOString(), seconds, judged: count };
    this.#startedAt = this.#tally = undefined;
    this.options.finished?.(this.#lastScan);
    this.#erredInARow = this.tally().results.error > 0 ? this.#erredInARow + 1 : 0;
    const sooner = this.#erredInARow > 0 ? AFTER_ERRORS_MS * 4 ** (this.#erredInARow - 1) : Infinity;
    sleep(Math.min(this.options.intervalMs, sooner), undefined, { signal }).then(
      () => this.rescan(),
      () => {},
    );
  }
}
