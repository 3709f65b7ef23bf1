import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@usher/basics';
import type { BatchBuilder } from './batch.ts';

/** Where batches go. */
export interface Sink {
  readonly name: string;
  /** `dropped` counts those lost since the last write that succeeded. A retry has the same `batch`. */
  write(batch: BatchBuilder, dropped: number): Promise<void>;
  /** Whether writing a batch twice stores it once. */
  readonly mayRetry: boolean;
}

export interface Tally {
  written(count: number): void;
  dropped(count: number, cause: string): void;
}

export interface Outlet {
  /** Returns at once. */
  send(batch: BatchBuilder): void;
  /** Resolves when nothing waits. */
  idle(): Promise<void>;
  readonly hasUnreportedDrops: boolean;
}

/** What may wait for a slow sink: 20,000 decisions or more of one case, or 2,000 that differ. */
const MAX_QUEUED_BYTES = 2 * 1024 * 1024;

/** Long enough for a reconnection, or for a watcher that has just started to create the stream. */
const PATIENCE_MS = 3000;
const RETRY_MS = 250;

/** Writes one batch at a time, and drops what the sink cannot take. */
export function createOutlet(sink: Sink, tally: Tally): Outlet {
  const queue: { batch: BatchBuilder; since: number }[] = [];
  let queuedBytes = 0;
  let unreported = 0;
  let draining: Promise<void> | undefined;

  function drop({ rows }: BatchBuilder, cause: string): void {
    unreported += rows.length;
    if (rows.length > 0) tally.dropped(rows.length, cause);
  }

  async function deliver(batch: BatchBuilder, since: number): Promise<void> {
    const reporting = unreported;
    for (;;) {
      try {
        await sink.write(batch, reporting);
        unreported -= reporting;
        return tally.written(batch.rows.length);
      } catch (error) {
        if (!sink.mayRetry || performance.now() - since > PATIENCE_MS) return drop(batch, messageOf(error));
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
  }

  async function drain(): Promise<void> {
    for (let next = queue.shift(); next; next = queue.shift()) {
      // A sink that hangs would otherwise cost each waiting batch a timeout of its own.
      if (sink.mayRetry && performance.now() - next.since > 2 * PATIENCE_MS) drop(next.batch, 'it is too slow');
      else await deliver(next.batch, next.since);
      queuedBytes -= next.batch.bytes;
    }
    draining = undefined;
  }

  return {
    send(batch) {
      if (queuedBytes >= MAX_QUEUED_BYTES) return drop(batch, 'it does not keep up');
      queue.push({ batch, since: performance.now() });
      queuedBytes += batch.bytes;
      draining ??= drain();
    },
    idle: async () => draining,
    get hasUnreportedDrops() {
      return unreported > 0 && !draining;
    },
  };
}
