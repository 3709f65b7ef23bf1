import { until } from '@usher/testing';
import type { Clock } from '../clock.ts';

/** Time that moves only when a test says so. */
export class TestClock implements Clock {
  time = 0;
  chance = 0;
  readonly timers = new Set<{ ms: number; at: number; callback: () => void }>();

  now = () => this.time;
  random = () => this.chance;

  after(ms: number, callback: () => void) {
    const timer = { ms, at: this.time + ms, callback };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  advance(ms: number) {
    this.time += ms;
    for (const timer of [...this.timers].sort((a, b) => a.at - b.at)) {
      if (timer.at <= this.time && this.timers.delete(timer)) timer.callback();
    }
  }

  /** Lets each wait shorter than `limit` pass until `promise` settles, and lists them. */
  async skipWaits<T>(promise: T | Promise<T>, limit: number) {
    const waits: number[] = [];
    let done = false;
    const settled = Promise.resolve(promise).finally(() => (done = true));
    await until(() => {
      const timer = [...this.timers].find(({ ms }) => ms < limit);
      if (timer) this.advance(waits[waits.push(timer.ms) - 1]!);
      return done;
    });
    return { result: await settled, waits };
  }
}
