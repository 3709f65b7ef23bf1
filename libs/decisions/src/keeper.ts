import { messageOf } from '@usher/basics';
import type { ServiceContext } from '@usher/service';
import { retentionOf, type RetentionOptions } from './flags.ts';

const CHECK_MS = 250;
const CHECK_WHEN_WELL_MS = 5000;

/** A watcher's part: only it may create streams. The result stops it. */
export function keepDecisionStream({ bus, health }: ServiceContext, options: RetentionOptions): () => void {
  const { journal } = bus;
  if (!journal) return () => undefined;
  let problem: string | undefined;
  let dueAt = 0;
  // Watchers whose flags differ, as they do during an upgrade, must not keep undoing each other.
  let hasSetLimits = false;

  const check = async (): Promise<void> => {
    if (!bus.connected || performance.now() < dueAt) return;
    dueAt = Infinity;
    try {
      const exists = await journal.keep(retentionOf(options), !hasSetLimits);
      hasSetLimits ||= exists;
      problem = undefined;
      dueAt = exists ? performance.now() + CHECK_WHEN_WELL_MS : 0;
    } catch (error) {
      problem = `the stream for decisions cannot be set up: ${messageOf(error)}`;
      dueAt = performance.now() + CHECK_WHEN_WELL_MS;
    }
  };

  health.notice('decision-log', () => problem);
  const timer = setInterval(() => void check(), CHECK_MS).unref();
  const unsubscribe = bus.onConnectionChange(() => (dueAt = dueAt === Infinity ? dueAt : 0));
  return () => {
    clearInterval(timer);
    unsubscribe();
  };
}
