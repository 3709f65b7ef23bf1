import { setTimeout as sleep } from 'node:timers/promises';
import type { GroupVersionResource } from '@usher/api';
import type { ApiClient, ListOptions, ObjectList, WatchEvent } from './api-client.ts';
import { hasStatus } from './api-error.ts';

const FIRST_RETRY_MS = 100;
/** Short, because the copy is stale until the next try. */
const LONGEST_RETRY_MS = 5000;
/** One expired watch or page is routine. With the pauses between tries, this many are met within seconds. */
const EXPIRIES_IN_A_ROW = 3;
/** A watch that is refused or has expired fails at once, so one that lasts this long works. */
const PROVEN_MS = 2000;

/** Whoever keeps a copy of a collection, or acts on it. What either of the first two throws leads to a new list. */
export interface Follower {
  /** Reads a whole list, which replaces all that came before it. */
  list(pages: AsyncIterable<ObjectList>): Promise<void>;
  /** Never gets a bookmark. */
  change(event: WatchEvent): void;
  /** Called for each failed list or watch. Trying goes on. */
  failed?(error: Error): void;
  /** Called when a failure is over. */
  recovered?(): void;
}

export interface Following {
  /** Why the follower may be out of date, or undefined while it follows the server. */
  readonly failure: Error | undefined;
  stop(): Promise<void>;
}

/** Lists, then watches. Any failure leads to a new list: a server that comes back may have an older state. */
export function follow(
  client: ApiClient,
  resource: GroupVersionResource,
  follower: Follower,
  selection: Omit<ListOptions, 'signal'> = {},
): Following {
  const stopping = new AbortController();
  const { signal } = stopping;
  let failure: Error | undefined;
  let resourceVersion = '';
  // Both count from the last watch that worked.
  let expiries = 0;
  let failedWatches = 0;

  function recover(): void {
    if (!failure) return;
    failure = undefined;
    follower.recovered?.();
  }

  function watchWorks(): void {
    expiries = failedWatches = 0;
    recover();
  }

  async function* pages(): AsyncIterable<ObjectList> {
    for await (const page of client.pages(resource, { ...selection, signal })) {
      resourceVersion = page.resourceVersion;
      yield page;
    }
  }

  async function watch(): Promise<void> {
    const proof = setTimeout(watchWorks, PROVEN_MS).unref();
    try {
      await client.watch(resource, { ...selection, signal, resourceVersion }, (event) => {
        resourceVersion = event.object.metadata.resourceVersion ?? resourceVersion;
        if (event.type !== 'BOOKMARK') follower.change(event);
        watchWorks();
      });
    } catch (error) {
      failedWatches++;
      throw error;
    } finally {
      clearTimeout(proof);
    }
  }

  async function run(): Promise<void> {
    let delay = FIRST_RETRY_MS;
    while (!signal.aborted) {
      const started = Date.now();
      try {
        await follower.list(pages());
        // Where lists work and watches do not, each list would hide the trouble.
        if (failedWatches < 2) recover();
        for (;;) {
          // Paces a server that ends each watch at once, and leaves no gap after one that has lasted.
          await Promise.all([watch(), sleep(FIRST_RETRY_MS)]);
        }
      } catch (error) {
        if (signal.aborted) return;
        if (!hasStatus(error, 410) || ++expiries >= EXPIRIES_IN_A_ROW) {
          failure = error as Error;
          follower.failed?.(failure);
        }
      }
      delay = Date.now() - started > LONGEST_RETRY_MS ? FIRST_RETRY_MS : Math.min(delay * 2, LONGEST_RETRY_MS);
      await sleep(delay * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
    }
  }

  const running = run();
  return {
    get failure() {
      return failure;
    },
    stop() {
      stopping.abort();
      return running;
    },
  };
}
