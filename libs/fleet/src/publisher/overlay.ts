import { apiTierOf, type ApiTier, type Configuration, type Parameters } from '@usher/manifests';
import type { Refusal } from '../entry.ts';
import { packSnapshot, withApiTier, type PackedSnapshot } from '../snapshot.ts';

/** A member refuses a tier only for a lasting cause, such as its memory. Any change is tried at once. */
const RETRY_MS = 60_000;

/** The parameters of a configuration's repository, if it takes any. Those of `previous` stand in for unknown ones. */
export type ParameterLookup = (
  configuration: Configuration,
  previous: Configuration | undefined,
) => Promise<Parameters[] | undefined>;

/**
 * Lays the cluster's policies and parameters over whichever files are live. The two change in separate swaps, so a stored object
 * can neither block an edit of the files nor bring back files that were rolled back.
 */
export class ApiOverlay {
  /** Why the cluster's present policies are not live. */
  refusal: Refusal | undefined;

  /** The version in a state directory. Its tier stands in until the cluster's is known. */
  saved: PackedSnapshot | undefined;

  #tier: ApiTier | undefined;
  #lookUp: ParameterLookup | undefined;
  #changes = 0;
  /** The version that has the present tier or, until `#retryAt`, that could not be given it. */
  #done: string | undefined;
  #retryAt = Infinity;

  get isKnown(): boolean {
    return this.#tier !== undefined;
  }

  /** Grows whenever `over` may give something else for the same arguments. */
  get changes(): number {
    return this.#changes;
  }

  get hasAnything(): boolean {
    return this.isKnown || this.#lookUp !== undefined;
  }

  /** Undefined while the cluster's policies are not known, which leaves the live tier as it is. */
  set(tier: ApiTier | undefined): void {
    this.#tier = tier;
    this.#changed();
  }

  setParameters(lookUp: ParameterLookup): void {
    this.#lookUp = lookUp;
    this.#changed();
  }

  #changed(): void {
    this.#changes++;
    this.#done = this.refusal = undefined;
  }

  async #withParameters(snapshot: PackedSnapshot, previous: PackedSnapshot | undefined): Promise<PackedSnapshot> {
    const parameters = await this.#lookUp?.(snapshot.configuration, previous?.configuration);
    return parameters ? packSnapshot({ ...snapshot.configuration, parameters }, snapshot.modules) : snapshot;
  }

  /** What to publish for these files. They keep the live tier, if there is one. */
  over(files: PackedSnapshot, live: PackedSnapshot | undefined): Promise<PackedSnapshot> {
    const tier = [
      live && apiTierOf(live.configuration),
      this.#tier,
      this.saved && apiTierOf(this.saved.configuration),
    ].find((each) => each?.state === 'loaded');
    return this.#withParameters(files.configuration.api && tier ? withApiTier(files, tier) : files, live ?? this.saved);
  }

  /** Swaps if the live version lacks the present tier or parameters. */
  async update(live: PackedSnapshot, swap: (next: PackedSnapshot) => Promise<Refusal | undefined>): Promise<void> {
    const [tier, changes] = [live.configuration.api && this.#tier, this.#changes];
    const isDone = live.version === this.#done && performance.now() < this.#retryAt;
    if (isDone) return;
    const next = await this.#withParameters(tier ? withApiTier(live, tier) : live, live);
    const refusal = next.version === live.version ? undefined : await swap(next);
    if (changes !== this.#changes) return;
    this.refusal = refusal;
    this.#done = (refusal ? live : next).version;
    this.#retryAt = refusal ? performance.now() + RETRY_MS : Infinity;
  }
}
