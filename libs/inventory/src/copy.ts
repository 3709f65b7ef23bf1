import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject, ServedKind } from '@usher/api';
import { follow, hasStatus, isNotFound, withoutManagedFields } from '@usher/kube';
import type { ApiClient, Follower, Following, ObjectList, WatchEvent } from '@usher/kube';
import { describeRead, jsonSize, resourceOf } from './reads.ts';
import { Store } from './store.ts';

/** A copy outlives a restart of one kube-apiserver, which is routine, but not an outage. */
const STALE_MS = 30_000;
/** Each try lists up to the cap, which is costly for the server too. */
const RETRY_OVER_CAP_MS = 60_000;

/** What all the copies of an inventory may hold together, in bytes of JSON. */
export interface Budget {
  readonly limit: number;
  used: number;
}

export interface CopyOptions {
  client: ApiClient;
  budget: Budget;
  /** Called after each list, change and failure. */
  changed(): void;
}

class OverCap extends Error {}

/** One kind, kept in step with the server. */
export class Copy {
  readonly #budget: Budget;
  readonly #following: Following;
  readonly #stopping = new AbortController();
  #store: Store | undefined;
  #bytes = 0;
  #overCap = false;
  #watching = false;
  #failingSince: number | undefined;

  constructor(
    readonly served: ServedKind,
    { client, budget, changed }: CopyOptions,
  ) {
    this.#budget = budget;
    const follower: Follower = {
      list: (pages) => this.#list(pages).then(changed),
      change: (event) => (this.#change(event), changed()),
      failed: (error) => (this.#failed(error), changed()),
    };
    this.#following = follow(client, resourceOf(served), follower, { pageSize: 500 });
  }

  get bytes(): number {
    return this.#bytes;
  }

  get size(): number {
    return this.#store?.size ?? 0;
  }

  /** True until the first list has either come or failed. */
  get syncing(): boolean {
    return !this.#store && !this.#following.failure;
  }

  /** True once the kind's CRD has been deleted. */
  get gone(): boolean {
    return isNotFound(this.#following.failure);
  }

  get problem(): string | undefined {
    const { failure } = this.#following;
    if (failure) return `cannot follow ${describeRead(this.served)}: ${failure.message}`;
    return this.#store ? undefined : `${describeRead(this.served)} has not been listed yet`;
  }

  /** Throws unless the objects are known. */
  read(): Store {
    const stale = this.#failingSince !== undefined && performance.now() - this.#failingSince > STALE_MS;
    if (!this.#store || stale) throw new Error(this.problem);
    return this.#store;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#following.stop();
    this.#keep(undefined, 0);
  }

  async #list(pages: AsyncIterable<ObjectList>): Promise<void> {
    if (this.#overCap) {
      await sleep(RETRY_OVER_CAP_MS, undefined, { signal: this.#stopping.signal });
    }
    const store = new Store(this.served);
    let bytes = 0;
    for await (const { items } of pages) {
      for (const item of items) {
        const object = this.#unchanged(item) ?? withoutManagedFields(item);
        store.set(object);
        bytes += jsonSize(object);
      }
      this.#checkCap(bytes);
    }
    this.#keep(store, bytes);
    this.#watching = true;
    this.#failingSince = undefined;
  }

  /** Sharing with the last list keeps a second one from doubling the memory. */
  #unchanged({ metadata }: KubeObject): KubeObject | undefined {
    const known = this.#store?.get(metadata.name, metadata.namespace);
    const same = known?.metadata.uid === metadata.uid && known?.metadata.resourceVersion === metadata.resourceVersion;
    return same && metadata.resourceVersion ? known : undefined;
  }

  #change({ type, object }: WatchEvent): void {
    const kept = type === 'DELETED' ? undefined : withoutManagedFields(object);
    const { name, namespace } = object.metadata;
    const replaced = kept ? this.#store?.set(kept) : this.#store?.delete(name, namespace);
    const bytes = this.#bytes + jsonSize(kept) - jsonSize(replaced);
    this.#checkCap(bytes);
    this.#keep(this.#store, bytes);
  }

  #failed(error: Error): void {
    this.#failingSince ??= performance.now();
    this.#overCap = error instanceof OverCap;
    // Where a role grants list but not watch, the lists keep the copy within seconds, and the status says what is amiss.
    const isRefused = hasStatus(error, 403, 404) && !this.#watching;
    if (this.#overCap || isRefused) this.#keep(undefined, 0);
    this.#watching = false;
  }

  #checkCap(bytes: number): void {
    const { used, limit } = this.#budget;
    if (used - this.#bytes + bytes <= limit) return;
    throw new OverCap(`the inventory would be over its cap of ${limit} bytes: raise --inventory-max-bytes`);
  }

  #keep(store: Store | undefined, bytes: number): void {
    this.#budget.used += bytes - this.#bytes;
    this.#bytes = bytes;
    this.#store = store;
  }
}
