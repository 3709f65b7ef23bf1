import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterRead, Inventory, ServedKind } from '@usher/api';
import { messageOf } from '@usher/basics';
import type { ApiClient } from '@usher/kube';
import { Copy, type Budget } from './copy.ts';
import { directInventory, discoverKind, SECRETS_NEED_FLAG, type DirectOptions } from './direct.ts';
import { describeRead, isSecret, MIB, notServed } from './reads.ts';
import type { Store } from './store.ts';

const DEFAULT_MAX_BYTES = 128 * MIB;
/** How soon a CRD that is installed after its policy is noticed. */
const REDISCOVER_MS = 2000;

export interface WatchOptions extends DirectOptions {
  /** The most JSON that is kept, of all kinds together. */
  maxBytes?: number;
}

/** What one version of the policies reads. */
export interface Hold {
  /** Resolves once each kind has been listed, or has failed to be. */
  readonly settled: Promise<void>;
  /** Why look-ups of these kinds fail, or soon will. */
  problems(): string[];
  release(): void;
}

export interface WatchedInventory extends Inventory {
  /** Watches these kinds until the last hold on them is released. */
  hold(reads: readonly ClusterRead[]): Hold;
  sizes(): { kind: ServedKind; objects: number; bytes: number }[];
  stop(): Promise<void>;
}

/** A kind as some policy names it. Those that name it differently share one copy. */
interface Wanted {
  readonly read: ClusterRead;
  readonly stopping: AbortController;
  holds: number;
  /** `absent` while the server does not serve it, and an error while it cannot be asked. */
  state?: Copy | 'absent' | Error;
  /** An absent kind is a problem only once a look-up has failed for it: policies name alternatives. */
  missed?: boolean;
}

export function watchedInventory(client: ApiClient, options: WatchOptions = {}): WatchedInventory {
  const direct = directInventory(client, options);
  const budget: Budget = { limit: options.maxBytes ?? DEFAULT_MAX_BYTES, used: 0 };
  const wanted = new Map<string, Wanted>();
  const copies = new Map<string, Copy>();
  const waiting = new Set<() => void>();
  const changed = (): void => waiting.forEach((check) => check());

  async function resolve(entry: Wanted): Promise<void> {
    const { signal } = entry.stopping;
    for (;;) {
      const found = await discoverKind(client, entry.read, signal).catch(
        (error: unknown) => new Error(`cannot discover ${describeRead(entry.read)}: ${messageOf(error)}`),
      );
      if (signal.aborted) return;
      entry.state = found instanceof Error ? found : found ? copyOf(found) : 'absent';
      changed();
      if (entry.state instanceof Copy) return;
      await sleep(REDISCOVER_MS, undefined, { signal }).catch(() => {});
    }
  }

  function copyOf(served: ServedKind): Copy {
    const copy = copies.get(describeRead(served)) ?? new Copy(served, { client, budget, changed });
    copies.set(describeRead(served), copy);
    return copy;
  }

  function acquire(read: ClusterRead): Wanted {
    const entry = wanted.get(describeRead(read)) ?? { read, stopping: new AbortController(), holds: 0 };
    wanted.set(describeRead(read), entry);
    if (entry.holds++ === 0 && !isSecret(read)) void resolve(entry);
    return entry;
  }

  async function drop(entries: Iterable<Wanted>): Promise<void> {
    for (const { read, stopping } of entries) {
      stopping.abort();
      wanted.delete(describeRead(read));
    }
    const used = new Set([...wanted.values()].map(({ state }) => state));
    const unused = [...copies].filter(([, copy]) => !used.has(copy));
    for (const [key] of unused) copies.delete(key);
    changed();
    await Promise.all(unused.map(([, copy]) => copy.stop()));
  }

  function isSettled({ read, state, stopping }: Wanted): boolean {
    return isSecret(read) || stopping.signal.aborted || (state instanceof Copy ? !state.syncing : state !== undefined);
  }

  function isAbsent({ state }: Wanted): boolean {
    return state === 'absent' || (state instanceof Copy && state.gone);
  }

  function problemOf(entry: Wanted): string | undefined {
    const { read, state, missed } = entry;
    if (isSecret(read)) return options.readSecrets ? undefined : SECRETS_NEED_FLAG;
    if (isAbsent(entry)) return missed ? notServed(read).message : undefined;
    if (state instanceof Copy) return state.problem;
    return state instanceof Error ? state.message : `${describeRead(read)} has not been listed yet`;
  }

  function storeOf(entry: Wanted): Store {
    if (isAbsent(entry)) entry.missed = true;
    else if (entry.state instanceof Copy) return entry.state.read();
    throw new Error(problemOf(entry));
  }

  const held = (read: ClusterRead): Wanted | undefined => (isSecret(read) ? undefined : wanted.get(describeRead(read)));

  return {
    kind(read) {
      const entry = held(read);
      if (entry && isAbsent(entry)) return undefined;
      return entry?.state instanceof Copy ? entry.state.served : direct.kind(read);
    },
    get(read, name, namespace) {
      const entry = held(read);
      return entry ? storeOf(entry).get(name, namespace) : direct.get(read, name, namespace);
    },
    list(read, selection) {
      const entry = held(read);
      return entry ? storeOf(entry).list(selection) : direct.list(read, selection);
    },
    collection(read) {
      const entry = held(read);
      if (!entry) return direct.collection(read);
      return isAbsent(entry) ? undefined : storeOf(entry).collection;
    },
    hold(reads) {
      const entries = reads.map(acquire);
      const settled = new Promise<void>((done) => {
        const check = (): void => {
          if (!entries.every(isSettled)) return;
          waiting.delete(check);
          done();
        };
        waiting.add(check);
        check();
      });
      return {
        settled,
        problems: () => [...new Set(entries.flatMap((entry) => problemOf(entry) ?? []))],
        release: () => void drop(entries.splice(0).filter((entry) => --entry.holds === 0)),
      };
    },
    sizes: () => [...copies.values()].map(({ served, size, bytes }) => ({ kind: served, objects: size, bytes })),
    stop: () => drop(wanted.values()),
  };
}
