import type { Bus, BusLog, Handler, Headers, KeyValueStore, ObjectStore, StoredValue } from './bus.ts';
import { messageOf } from '@usher/basics';
import { BusUnavailable, NoResponders, RemoteError, WriteConflict } from './errors.ts';
import { awaitReply } from './exchange.ts';

type Listener = (message: never, headers: Headers) => void;

interface Server {
  readonly handler: Handler<never, unknown>;
  readonly running: Set<Promise<void>>;
}

function memoryValues(): KeyValueStore {
  const values = new Map<string, StoredValue>();
  let lastRevision = 0;
  return {
    get: async (key) => values.get(key),
    async put(key, value, revision) {
      if ((values.get(key)?.revision ?? 0) !== revision) throw new WriteConflict(key);
      values.set(key, { value, revision: ++lastRevision });
      return lastRevision;
    },
  };
}

function memoryObjects(): ObjectStore {
  const objects = new Map<string, Uint8Array>();
  return {
    get: async (name) => objects.get(name),
    put: async (name, bytes) => void objects.set(name, bytes),
    delete: async (name) => void objects.delete(name),
    list: async () => [...objects.keys()],
  };
}

/** Adds `item` to the subject's set, and gives the function that takes it out again. */
function register<Item>(sets: Map<string, Set<Item>>, subject: string, item: Item): () => void {
  const set = sets.get(subject) ?? new Set();
  sets.set(subject, set.add(item));
  return () => void (set.delete(item) && !set.size && sets.delete(subject));
}

/** The bus of one process. Nothing is copied or serialised. */
export function createMemoryBus(log?: BusLog): Bus {
  const listeners = new Map<string, Set<Listener>>();
  const servers = new Map<string, Set<Server>>();
  let connected = true;

  /** A set keeps insertion order, so moving the first server to the end makes them take turns. */
  function nextServer(subject: string): Server | undefined {
    const group = servers.get(subject);
    const [server] = group ?? [];
    if (server && group && group.size > 1 && group.delete(server)) group.add(server);
    return server;
  }

  return {
    get connected() {
      return connected;
    },
    onConnectionChange: () => () => {},
    values: memoryValues(),
    objects: memoryObjects(),

    publish({ subject }, message, headers = {}) {
      if (!connected) return;
      for (const listener of listeners.get(subject) ?? []) {
        Promise.resolve()
          .then(() => listener(message as never, headers))
          .catch((error: unknown) => log?.warn({ subject, error: messageOf(error) }, 'dropped a message'));
      }
    },

    subscribe: ({ subject }, listener) => register<Listener>(listeners, subject, listener),

    request({ subject }, request, options) {
      if (!connected) return Promise.reject(new BusUnavailable(subject));
      const server = nextServer(subject);
      if (!server) return Promise.reject(new NoResponders(subject));
      return awaitReply(subject, options, ({ resolve, reject }) => {
        const controller = new AbortController();
        const incoming = {
          headers: options.headers ?? {},
          // Node makes the signal on first use, which costs more than the rest of the call.
          get signal() {
            return controller.signal;
          },
        };
        const run: Promise<void> = Promise.resolve()
          .then(() => server.handler(request as never, incoming))
          .then(
            (reply) => resolve(reply as never),
            (error: unknown) => reject(new RemoteError(subject, messageOf(error))),
          )
          .then(() => void server.running.delete(run));
        server.running.add(run);
        return (abandoned) => abandoned && controller.abort();
      });
    },

    serve({ subject }, handler) {
      const server: Server = { handler, running: new Set() };
      const leave = register(servers, subject, server);
      return async () => {
        leave();
        await Promise.all(server.running);
      };
    },

    async close() {
      connected = false;
    },
  };
}
