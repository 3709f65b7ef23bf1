import { parseDuration, type Exchange } from '@usher/service';

/** kube-apiserver gives up on a whole request after a minute. */
const DEFAULT_TIMEOUT_MS = 60_000;

function callersTimeout(url: string): number {
  const [, text] = /[?&]timeout=([^&]+)/.exec(url) ?? [];
  try {
    return Math.min((text && parseDuration(text)) || DEFAULT_TIMEOUT_MS, DEFAULT_TIMEOUT_MS);
  } catch {
    return DEFAULT_TIMEOUT_MS;
  }
}

/** How long a review may wait. Both parts are worked out on demand, since most reviews never wait. */
export class Patience {
  readonly #exchange: Exchange;

  constructor(exchange: Exchange) {
    this.#exchange = exchange;
  }

  /** A margin before the caller's own, so that it hears which hook was slow and that hook's failurePolicy decides. */
  get deadline(): number {
    const timeout = callersTimeout(this.#exchange.url);
    return this.#exchange.arrival + timeout - Math.min(Math.max(timeout / 10, 150), 500, timeout / 2);
  }

  /** Whether a policy has looked up a Secret, which its message may then quote. */
  sawSecret = false;

  onSecret(): void {
    this.sawSecret = true;
  }

  get signal(): AbortSignal {
    return this.#exchange.signal();
  }
}
