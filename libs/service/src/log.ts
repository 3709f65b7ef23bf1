import type { DestinationStream, Logger } from 'pino';
import { currentTraceId } from './tracing.ts';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;

/** Lines wait in memory up to this size and are then dropped, so that a stuck reader never stalls a review. */
const MAX_BUFFERED_BYTES = 8 * 1024 * 1024;

const BATCH_MS = 20;

/** One write of pino's, and well within what a pipe holds, so that the last batch is written whole at exit. */
const BATCH_LENGTH = 15 * 1024;

/**
 * Each write wakes a thread and the log's reader, which costs more than a denial's policies do. So a line goes out at
 * once only after a quiet spell, and those that follow it go together.
 */
export function inBatches(destination: DestinationStream): DestinationStream {
  let batch = '';
  let isQuiet = true;
  const flush = (): void => {
    if (batch) destination.write(batch);
    batch = '';
  };
  const tick = (): void => {
    isQuiet = batch === '';
    flush();
    if (!isQuiet) setTimeout(tick, BATCH_MS).unref();
  };
  // Before pino's own listener, which empties the destination.
  process.prependListener('exit', flush);
  return {
    write(line) {
      batch += line;
      if (isQuiet) tick();
      else if (batch.length >= BATCH_LENGTH) flush();
    },
  };
}

let second = { start: NaN, text: '' };

/** pino's `isoTime`, but a date is formatted once a second. */
function timeField(): string {
  const now = Date.now();
  const milliseconds = now % 1000;
  const start = now - milliseconds;
  if (start !== second.start) second = { start, text: new Date(start).toISOString().slice(0, -4) };
  return `,"time":"${second.text}${String(milliseconds).padStart(3, '0')}Z"`;
}

/** One JSON object a line, on standard error. */
export async function createLogger(level: string): Promise<Logger> {
  const { default: pino } = await import('pino');
  return pino(
    {
      level,
      base: undefined,
      timestamp: timeField,
      formatters: { level: (label) => ({ level: label }) },
      mixin: () => ({ traceId: currentTraceId() }),
    },
    inBatches(pino.destination({ dest: 2, sync: false, maxLength: MAX_BUFFERED_BYTES })),
  );
}
