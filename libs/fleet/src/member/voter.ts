import type { Bus, Headers } from '@usher/bus';
import { traced } from '@usher/service';
import { VOTES, type Announcement, type Identity, type Vote } from '../messages.ts';
import { PREPARE_MS } from '../timing.ts';

interface Preparation {
  readonly swap: string;
  readonly version: string;
  readonly since: number;
  readonly refusal: Promise<string | undefined>;
}

/** A member's part in a swap's ballot. */
export interface Voter {
  /** The version that it has been asked to prepare, until that swap ends or is surely given up. */
  readonly preparing: string | undefined;
  prepare(announcement: Announcement & { step: 'prepare' }, parent: Headers): void;
  confirmHold(swap: string): void;
  swapEnded(): void;
}

/** `load` resolves to the reason for which the member refuses a version, if it does. */
export function createVoter(
  bus: Bus,
  identity: Identity,
  load: (version: string) => Promise<string | undefined>,
): Voter {
  let preparation: Preparation | undefined;
  const vote = (content: Pick<Vote, 'swap' | 'step' | 'refusal'>): void =>
    bus.publish(VOTES, { ...identity, ...content });

  return {
    get preparing() {
      return preparation && performance.now() - preparation.since < 2 * PREPARE_MS ? preparation.version : undefined;
    },
    prepare({ swap, version }, parent) {
      if (preparation?.swap !== swap) {
        const refusal = traced('prepare', { parent, attributes: { 'usher.config.version': version } }, () =>
          load(version),
        );
        preparation = { swap, version, since: performance.now(), refusal };
      }
      void preparation.refusal.then((refusal) => vote({ swap, step: 'prepare', refusal }));
    },
    confirmHold: (swap) => vote({ swap, step: 'hold' }),
    swapEnded: () => void (preparation = undefined),
  };
}
