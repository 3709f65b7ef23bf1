import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CommandError, type ServiceContext } from '@usher/service';
import { Counter } from 'prom-client';
import { BatchBuilder } from './batch.ts';
import { shortName, type Sighting } from './case.ts';
import type { WriterOptions } from './flags.ts';
import { createOutlet, type Outlet, type Sink } from './outlet.ts';
import { fileSink, FLUSH, standardOutputSink, storeSink } from './sinks.ts';

export interface DecisionWriter {
  /** Whether to log the next plain allow. */
  isSampled(): boolean;
  /** Returns at once. The batch leaves after the answer. */
  add(uid: unknown, name: unknown, sighting: Sighting): void;
  /** Waits a moment for what is pending. */
  stop(): Promise<void>;
}

type Context = Pick<ServiceContext, 'bus' | 'embedded' | 'log' | 'registry' | 'health'>;

/** After a quiet spell a decision leaves at once, and those that follow within this time leave together. */
const BATCH_MS = 100;
const STOP_WAIT_MS = 2000;
/** How long the status tells of a drop, and how often the store is offered the count of drops when all else is quiet. */
const NOTICE_MS = 60_000;
const REPORT_MS = 1000;

function countedOutlets({ log, registry, health }: Context, sinks: readonly Sink[]): Outlet[] {
  const counter = (name: string, help: string): Counter =>
    new Counter({ name, help, labelNames: ['sink'], registers: [registry] });
  const written = counter('usher_decisions_written_total', 'Decisions that the store or the file has taken.');
  const dropped = counter('usher_decisions_dropped_total', 'Decisions lost because a sink was slow or absent.');
  let last = { at: -Infinity, message: '' };
  const isRecent = (): boolean => performance.now() - last.at < NOTICE_MS;
  health.notice('decision-log', () => (isRecent() ? last.message : undefined));

  return sinks.map((sink) => {
    const labels = { sink: sink.name };
    for (const each of [written, dropped]) each.inc(labels, 0);
    return createOutlet(sink, {
      written: (count) => written.inc(labels, count),
      dropped(count, cause) {
        dropped.inc(labels, count);
        if (!isRecent()) log.warn({ ...labels, cause }, 'dropping decisions');
        last = { at: performance.now(), message: `decisions were dropped on their way to the ${sink.name}: ${cause}` };
      },
    });
  });
}

export function createDecisionWriter(context: Context, sinks: readonly Sink[], sample: number): DecisionWriter {
  const outlets = countedOutlets(context, sinks);
  let batch = new BatchBuilder();
  let isTicking = false;

  function flush(): void {
    if (batch.rows.length === 0) return;
    const full = batch;
    batch = new BatchBuilder();
    full.close();
    for (const outlet of outlets) outlet.send(full);
  }

  function tick(): void {
    isTicking = batch.rows.length > 0;
    flush();
    if (isTicking) setTimeout(tick, BATCH_MS).unref();
  }

  const reports = setInterval(() => {
    for (const outlet of outlets) if (outlet.hasUnreportedDrops) outlet.send(new BatchBuilder());
  }, REPORT_MS).unref();
  const unsubscribe = context.embedded ? context.bus.subscribe(FLUSH, flush) : undefined;

  return {
    isSampled: () => sample > 0 && Math.random() < sample,
    add(uid, name, sighting) {
      if (batch.isFull) flush();
      batch.add(shortName(uid), Date.now(), shortName(name), sighting);
      if (!isTicking) setImmediate(tick);
      isTicking = true;
    },
    async stop() {
      clearInterval(reports);
      unsubscribe?.();
      flush();
      const idle = Promise.all(outlets.map((outlet) => outlet.idle()));
      await Promise.race([idle, sleep(STOP_WAIT_MS, undefined, { ref: false })]);
    },
  };
}

/** Undefined when decisions would go nowhere. */
export async function openDecisionWriter(
  context: Context,
  options: WriterOptions,
): Promise<DecisionWriter | undefined> {
  const { decisionLog, decisionLogFile: file, decisionLogSample } = options;
  const sinks = decisionLog === 'on' ? [storeSink(context)] : [];
  if (file === '-') sinks.push(standardOutputSink());
  else if (file) {
    await access(dirname(file), constants.W_OK).catch((error: Error) => {
      throw new CommandError(`cannot log decisions to ${file}: ${error.message}`);
    });
    sinks.push(fileSink(file));
  }
  return sinks.length > 0 ? createDecisionWriter(context, sinks, decisionLogSample) : undefined;
}
