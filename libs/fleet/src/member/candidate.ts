import { messageOf } from '@usher/basics';
import type { Health } from '@usher/service';
import { shortVersion } from '../snapshot.ts';
import type { Follower } from './follower.ts';
import type { CandidateVersion, Versions } from './versions.ts';

/** Compiling is costly, and no review waits for a candidate. */
const RETRY_MS = 5000;

/** The entry's candidate, on a member that tries candidates. It never reaches the gate, so it answers no request. */
export class LoadedCandidate<Compiled> {
  loaded: CandidateVersion<Compiled> | undefined;

  readonly #follower: Follower;
  readonly #versions: Versions<Compiled>;
  readonly #onLoad: () => void;
  readonly #onChange: () => void;
  #attempt: { readonly version: string; retryAt: number; failure?: string } | undefined;

  constructor(
    { follower, versions, health }: { follower: Follower; versions: Versions<Compiled>; health: Health },
    onLoad: () => void,
    onChange: () => void,
  ) {
    this.#follower = follower;
    this.#versions = versions;
    this.#onLoad = onLoad;
    this.#onChange = onChange;
    health.watch('candidate', () => this.#attempt?.failure);
  }

  follow(): void {
    const candidate = this.#follower.entry?.candidate;
    const ready = candidate && this.#versions.get(candidate.version);
    if (candidate && !ready) void this.#load(candidate.version);
    else this.#attempt = undefined;
    const isSameTrial = candidate?.time === this.loaded?.trial;
    // A trial goes on while its next version loads.
    if (!ready && (isSameTrial || !this.loaded)) return;
    if (isSameTrial && ready?.version === this.loaded?.version && candidate?.beside === this.loaded?.beside) return;
    this.loaded = undefined;
    if (ready) {
      const { version, compiled, pin } = Object.assign(ready, { trusted: true });
      this.loaded = { version, compiled, pin, trial: candidate.time, beside: candidate.beside };
    }
    this.#onChange();
  }

  async #load(version: string): Promise<void> {
    if (this.#attempt?.version !== version) this.#attempt = { version, retryAt: 0 };
    const attempt = this.#attempt;
    if (performance.now() < attempt.retryAt) return;
    attempt.retryAt = Infinity;
    try {
      await this.#versions.load(version);
    } catch (error) {
      attempt.failure = `cannot load the candidate ${shortVersion(version)}: ${messageOf(error)}`;
    }
    attempt.retryAt = performance.now() + RETRY_MS;
    this.#onLoad();
  }
}
