import { setTimeout as sleep } from 'node:timers/promises';

/** Runs one check at a time: when it is woken, and else when the last check said so. */
export interface Poller {
  start(): void;
  /** Before `start` it does nothing, since `start` checks anyway. */
  wake(): void;
  stop(): Promise<void>;
}

export interface Outcome {
  readonly waitMs: number;
  /** A check that found something lets the next one follow at once. */
  readonly found?: boolean;
}

/** `check` must not reject. */
export function createPoller(check: () => Promise<Outcome>): Poller {
  let state: 'starting' | 'waiting' | 'checking' | 'stopped' = 'starting';
  let isWoken = false;
  let timer: NodeJS.Timeout | undefined;
  let running: Promise<void> | undefined;

  async function run(): Promise<void> {
    clearTimeout(timer);
    state = 'checking';
    let outcome: Outcome;
    do {
      isWoken = false;
      const startedAt = performance.now();
      outcome = await check();
      const tookMs = performance.now() - startedAt;
      // Neighbours that come and go must not keep the watcher looking at the files.
      if (isWoken && !outcome.found) await sleep(Math.min(10 * tookMs, Math.max(50, tookMs)));
    } while (isWoken && state === 'checking');
    if (state !== 'checking') return;
    state = 'waiting';
    timer = setTimeout(wake, outcome.waitMs);
  }

  function wake(): void {
    isWoken = true;
    if (state === 'waiting') running = run();
  }

  return {
    wake,
    start() {
      if (state === 'starting') running = run();
    },
    async stop() {
      state = 'stopped';
      clearTimeout(timer);
      await running;
    },
  };
}
