import { apiTierOf, type ApiTier } from '@usher/manifests';
import type { Refusal } from '../entry.ts';
import { withApiTier, type PackedSnapshot } from '../snapshot.ts';

/** A member refuses a tier only for a lasting cause, such as its memory. Any change is tried at once. */
const RETRY_MS = 60_000;

/**
 * Lays the cluster's policies over whichever files are live. The two change in separate swaps, so a stored object
 * can neither block an edit of the files nor bring back files that were rolled back.
 */
export class ApiOverlay {
  /** Why the cluster's present policies are not live. */
  refusal: Refusal | undefined;

  /** The version in a state directory. Its tier stands in until the cluster's is known. */
  saved: PackedSnapshot | undefined;

  #tier: ApiTier | undefined;
  /** The version that has the present tier or, until `#retryAt`, that could not be given it. */
  #done: string | undefined;
  #retryAt = Infinity;

  get isKnown(): boolean {
    return this.#tier !== undefined;
  }

  /** Undefined while the cluster's policies are not known, which leaves the live tier as it is. */
  set(tier: ApiTier | undefined): void {
    this.#tier = tier;
    this.#done = this.refusal = undefined;
  }

  /** What to publish for these files. They keep the live tier, if there is one. */
  over(files: PackedSnapshot, live: PackedSnapshot | undefined): PackedSnapshot {
    const tier = [
      live && apiTierOf(live.configuration),
      this.#tier,
      this.saved && apiTierOf(this.saved.configuration),
    ].find((each) => each?.state === 'loaded');
    return files.configuration.api && tier ? withApiTier(files, tier) : files;
  }

  /** Swaps if the live version lacks the present tier. */
  async update(live: PackedSnapshot, swap: (next: PackedSnapshot) => Promise<Refusal | undefined>): Promise<void> {
    const tier = this.#tier;
    const isDone = live.version === this.#done && performance.now() < this.#retryAt;
    if (!tier || !live.configuration.api || isDone) return;
    const next = withApiTier(live, tier);
    const refusal = next.version === live.version ? undefined : await swap(next);
    if (tier !== this.#tier) return;
    this.refusal = refusal;
    this.#done = (refusal ? live : next).version;
    this.#retryAt = refusal ? performance.now() + RETRY_MS : Infinity;
  }
}
