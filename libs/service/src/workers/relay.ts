import { BusCanceled, type Bus, type Headers, type StoredValue, type Unsubscribe } from '@usher/bus';
import type { Channel } from './channel.ts';

/** What the primary does on the bus for a worker. An evaluator serves no call and writes only its mark and its decisions. */
export interface RelayCalls {
  publish(subject: string, message: unknown, headers: Headers | undefined): void;
  subscribe(subject: string): void;
  request(
    id: number,
    subject: string,
    request: unknown,
    timeoutMs: number,
    headers: Headers | undefined,
  ): Promise<unknown>;
  cancel(id: number): void;
  getValue(key: string): Promise<StoredValue | undefined>;
  getObject(name: string): Promise<Uint8Array | undefined>;
  mark(name: string): Promise<boolean>;
  append(id: string, text: string): Promise<void>;
  reportConnection(): void;
}

export interface RelayEvents {
  deliver(subject: string, message: unknown, headers: Headers): void;
  connection(connected: boolean): void;
}

/** The primary's end. `close` is for when the worker has ended. */
export function relayFor(bus: Bus, worker: () => Channel<RelayEvents>): RelayCalls & { close(): void } {
  const requests = new Map<number, AbortController>();
  const reportConnection = (): void => worker().tell('connection', bus.connected);
  const subscriptions: Unsubscribe[] = [bus.onConnectionChange(reportConnection)];
  return {
    reportConnection,
    publish: (subject, message, headers) => bus.publish({ subject }, message, headers),
    subscribe(subject) {
      subscriptions.push(
        bus.subscribe({ subject }, (message, headers) => worker().tell('deliver', subject, message, headers)),
      );
    },
    request(id, subject, request, timeoutMs, headers) {
      const controller = new AbortController();
      requests.set(id, controller);
      return bus
        .request({ subject }, request, { timeoutMs, headers, signal: controller.signal })
        .finally(() => requests.delete(id));
    },
    cancel: (id) => requests.get(id)?.abort(),
    getValue: (key) => bus.values.get(key),
    getObject: (name) => bus.objects.get(name),
    mark: async (name) => bus.attendance?.mark(name) ?? true,
    append: async (id, text) => bus.journal?.append(id, text),
    close() {
      subscriptions.forEach((unsubscribe) => unsubscribe());
      requests.forEach((controller) => controller.abort());
    },
  };
}

function notRelayed(): never {
  throw new Error('a worker only reads from the bus, publishes and makes requests');
}

/** The worker's end: the primary's bus, as if it were its own. One ordered pipe keeps the order that the swap needs. */
export function relayedBus(primary: () => Channel<RelayCalls>): { bus: Bus; events: RelayEvents } {
  const listeners = new Map<string, Set<(message: never, headers: Headers) => void>>();
  const watchers = new Set<(connected: boolean) => void>();
  let connected = false;
  let lastRequest = 0;

  const bus: Bus = {
    get connected() {
      return connected;
    },
    onConnectionChange(listener) {
      watchers.add(listener);
      return () => void watchers.delete(listener);
    },
    publish: ({ subject }, message, headers) => primary().tell('publish', subject, message, headers),
    subscribe({ subject }, listener) {
      if (!listeners.has(subject)) primary().tell('subscribe', subject);
      const set = listeners.get(subject) ?? new Set();
      listeners.set(subject, set.add(listener));
      return () => void set.delete(listener);
    },
    async request({ subject }, request, { timeoutMs, headers, signal }) {
      if (signal?.aborted) throw new BusCanceled(subject);
      const id = ++lastRequest;
      const cancel = (): void => primary().tell('cancel', id);
      signal?.addEventListener('abort', cancel);
      try {
        return (await primary().call('request', id, subject, request, timeoutMs, headers)) as never;
      } finally {
        signal?.removeEventListener('abort', cancel);
      }
    },
    serve: notRelayed,
    values: { get: (key) => primary().call('getValue', key), put: notRelayed },
    objects: {
      get: (name) => primary().call('getObject', name),
      put: notRelayed,
      delete: notRelayed,
      list: notRelayed,
    },
    attendance: { mark: (name) => primary().call('mark', name), list: notRelayed, clear: notRelayed },
    journal: {
      append: (id, text) => primary().call('append', id, text),
      state: notRelayed,
      read: notRelayed,
      keep: notRelayed,
    },
    // The answer shows that everything published before it has reached the primary.
    close: () => primary().call('reportConnection'),
  };

  return {
    bus,
    events: {
      deliver: (subject, message, headers) =>
        listeners.get(subject)?.forEach((listener) => listener(message as never, headers)),
      connection(now) {
        if (now === connected) return;
        connected = now;
        watchers.forEach((watcher) => watcher(now));
      },
    },
  };
}
