import { setTimeout as sleep } from 'node:timers/promises';
import { hasTrait, keyOf, observeFleet, type Observer, type Report } from '@usher/fleet';
import type { MetricFamilies, ServiceContext } from '@usher/service';
import { Counts } from './counts/counts.ts';
import { REVIEW_TIMES } from './counts/rows.ts';
import { createTotals } from './totals.ts';

/** How old the summed metrics can be. Every second interval makes a point of the plots. */
const REPORT_INTERVAL_MS = 2000;

const REPORT_WAIT_MS = 1000;

/** A search sends a request for each key that is typed, and a report of thousands of policies takes a while. */
const REPORT_REUSE_MS = 500;

export interface AggregatorOptions {
  verifyKeyFile?: string;
  memberExpiry: number;
}

/** All that the aggregator knows. */
export interface FleetView extends Pick<Observer, 'status' | 'candidate' | 'version'> {
  /** The last report of each present member, with its metrics and details. */
  reports(): Promise<Report[]>;
  counts(): Promise<Counts>;
  /** What `/metrics` adds to those of this process. */
  foreignMetrics(): MetricFamilies[];
  start(): void;
  unready(): string | undefined;
  stop(): Promise<void>;
}

export function createFleetView(
  context: ServiceContext,
  { verifyKeyFile, memberExpiry }: AggregatorOptions,
): FleetView {
  const totals = createTotals();
  const counts = new Counts();
  const reports = new Map<string, Report>();
  const observer = observeFleet(context, {
    verifyKeyFile,
    expiryMs: memberExpiry,
    onReport(report) {
      // Within `usher serve`, `/metrics` asks each service itself.
      if (!context.embedded) totals.record(keyOf(report), report.metrics);
      counts.record(report);
      if (!report.isPartial) reports.set(keyOf(report), report);
    },
  });
  let timer: NodeJS.Timeout | undefined;
  let ticks = 0;
  let refresh = { until: 0, done: Promise.resolve() };

  function tick(): void {
    const present = new Set(observer.members().map(({ heartbeat }) => keyOf(heartbeat)));
    for (const key of reports.keys()) if (!present.has(key)) reports.delete(key);
    void totals.keep(present);
    counts.keep(present);
    if (++ticks % 2 === 0) counts.addPoint();
    // In one process, whole reports cost nothing until somebody looks.
    observer.askForReports(context.embedded ? REVIEW_TIMES : undefined);
  }

  /** Only the reports of workers take a moment. */
  async function askInProcess(): Promise<void> {
    const before = new Map(reports);
    const keys = observer
      .members()
      .flatMap(({ heartbeat }) => (hasTrait(heartbeat, 'holds-requests') ? keyOf(heartbeat) : []));
    observer.askForReports();
    const deadline = performance.now() + REPORT_WAIT_MS;
    do await sleep(1);
    while (keys.some((key) => reports.get(key) === before.get(key)) && performance.now() < deadline);
    refresh.until = performance.now() + REPORT_REUSE_MS;
  }

  function fresh(): Promise<void> {
    if (context.embedded && performance.now() >= refresh.until) refresh = { until: Infinity, done: askInProcess() };
    return refresh.done;
  }

  return {
    status: observer.status,
    candidate: observer.candidate,
    version: observer.version,
    foreignMetrics: totals.parts,
    reports: () => fresh().then(() => [...reports.values()]),
    counts: () => fresh().then(() => counts),
    start() {
      observer.start();
      timer = setInterval(tick, REPORT_INTERVAL_MS);
    },
    unready: observer.unready,
    stop() {
      clearInterval(timer);
      return observer.stop();
    },
  };
}
