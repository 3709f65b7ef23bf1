import type { ExceptionDefinition } from '@usher/admission';
import { Counter, Gauge, type Registry } from 'prom-client';

export interface ExceptionTracker {
  /** Counts one request that the exception excused. */
  used(name: string): void;
  /** Forgets every exception but these, which are now live. */
  keep(exceptions: readonly ExceptionDefinition[]): void;
  /** How many requests each live exception has excused in this process. */
  uses(): Record<string, number>;
}

export function trackExceptions(registry: Registry): ExceptionTracker {
  const common = { labelNames: ['exception'], registers: [registry] };
  const expiry = new Gauge({
    name: 'usher_exception_expiry_timestamp_seconds',
    help: 'When an exception of the live version expires.',
    aggregator: 'min',
    ...common,
  });
  const total = new Counter({ name: 'usher_excepted_total', help: 'Reviews that an exception excused.', ...common });
  let uses = new Map<string, number>();

  return {
    used(name) {
      const count = uses.get(name);
      // A review of the version before may end after the swap.
      if (count === undefined) return;
      uses.set(name, count + 1);
      total.inc({ exception: name });
    },
    keep(exceptions) {
      const live = new Map(exceptions.map(({ name }) => [name, uses.get(name) ?? 0]));
      for (const exception of uses.keys()) if (!live.has(exception)) total.remove({ exception });
      uses = live;
      expiry.reset();
      for (const { name: exception, expires } of exceptions) {
        total.inc({ exception }, 0);
        if (expires) expiry.set({ exception }, Date.parse(expires) / 1000);
      }
    },
    uses: () => Object.fromEntries(uses),
  };
}
