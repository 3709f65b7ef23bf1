import { setTimeout as sleep } from 'node:timers/promises';
import { hasTrait, keyOf, observeFleet, type Observer, type Report } from '@usher/fleet';
import type { MetricFamilies, ServiceContext } from '@usher/service';
import { createTotals } from './totals.ts';

/** How old the summed metrics can be. */
const REPORT_INTERVAL_MS = 2000;

const REPORT_WAIT_MS = 1000;

export interface AggregatorOptions {
  verifyKeyFile?: string;
  memberExpiry: number;
}

/** All that the aggregator knows. */
export interface FleetView extends Pick<Observer, 'status' | 'candidate' | 'version'> {
  /** The last report of each present member, with its metrics and details. */
  reports(): Promise<Report[]>;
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
  const reports = new Map<string, Report>();
  const observer = observeFleet(context, {
    verifyKeyFile,
    expiryMs: memberExpiry,
    onReport(report) {
      // The services of this process are in its `/metrics` already.
      if (report.instance !== context.instance) totals.record(keyOf(report), report.metrics);
      reports.set(keyOf(report), report);
    },
  });
  let timer: NodeJS.Timeout | undefined;

  function forgetDeparted(): void {
    const present = new Set(observer.members().map(({ heartbeat }) => keyOf(heartbeat)));
    for (const key of reports.keys()) if (!present.has(key)) reports.delete(key);
    void totals.keep(present);
  }

  return {
    status: observer.status,
    candidate: observer.candidate,
    version: observer.version,
    foreignMetrics: totals.parts,
    async reports() {
      // In one process, reports cost nothing until somebody looks. Only those of workers take a moment.
      if (context.embedded) {
        const expected = observer.members().filter(({ heartbeat }) => hasTrait(heartbeat, 'compiles'));
        const lacksOne = (): boolean => expected.some(({ heartbeat }) => !reports.has(keyOf(heartbeat)));
        reports.clear();
        observer.askForReports();
        const deadline = performance.now() + REPORT_WAIT_MS;
        do await sleep(1);
        while (lacksOne() && performance.now() < deadline);
      }
      return [...reports.values()];
    },
    start() {
      observer.start();
      if (context.embedded) return;
      timer = setInterval(() => {
        forgetDeparted();
        observer.askForReports();
      }, REPORT_INTERVAL_MS);
    },
    unready: observer.unready,
    stop() {
      clearInterval(timer);
      return observer.stop();
    },
  };
}
