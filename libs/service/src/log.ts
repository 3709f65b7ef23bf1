import type { Logger } from 'pino';
import { currentTraceId } from './tracing.ts';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;

/** Lines wait in memory up to this size and are then dropped, so that a stuck reader never stalls a review. */
const MAX_BUFFERED_BYTES = 8 * 1024 * 1024;

/** One JSON object a line, on standard error. */
export async function createLogger(level: string): Promise<Logger> {
  const { default: pino } = await import('pino');
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      mixin: () => ({ traceId: currentTraceId() }),
    },
    pino.destination({ dest: 2, sync: false, maxLength: MAX_BUFFERED_BYTES }),
  );
}
