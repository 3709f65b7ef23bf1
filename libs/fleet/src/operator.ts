import { setTimeout as sleep } from 'node:timers/promises';
import { BusError, NoResponders, type Bus } from '@usher/bus';
import { readEntry, type Refusal } from './entry.ts';
import { ACTIVATE, PROMOTE, ROLL_CALLS } from './messages.ts';
import { describeVersion, type VersionReport } from './reports/version.ts';
import { keepRoster } from './roster.ts';
import { NO_KEYS, seal, type Keys } from './signing.ts';
import { STATUS_FROM_AGGREGATOR, STATUS_FROM_WATCHER } from './status-calls.ts';
import { describeFleet, type FleetStatus } from './status.ts';
import { PREPARE_MS, SILENCE_MS, TICK_MS } from './timing.ts';
import { keepTallies } from './trials/book.ts';
import { REPEAT_TICKS } from './trials/tally.ts';

const STATUS_TIMEOUT_MS = 3000;

/** Long enough for a swap that is under way and then the one asked for. */
const ACTIVATION_TIMEOUT_MS = 2 * (PREPARE_MS + SILENCE_MS);

/** Long enough for a standby to take the lease. */
const ACTIVATION_PATIENCE_MS = 2 * SILENCE_MS;

/** Asks those who remember lost members. With none of them running, it can only list who answers now. */
export async function fetchStatus(bus: Bus): Promise<FleetStatus> {
  for (const call of [STATUS_FROM_AGGREGATOR, STATUS_FROM_WATCHER]) {
    try {
      return await bus.request(call, { withChanges: true }, { timeoutMs: STATUS_TIMEOUT_MS });
    } catch (error) {
      if (!(error instanceof BusError)) throw error;
    }
  }
  const { entry } = await readEntry(bus, NO_KEYS);
  const [roster, tallies] = [keepRoster(bus), keepTallies(bus, () => entry?.candidate)];
  try {
    tallies.follow();
    bus.publish(ROLL_CALLS, { reports: false });
    await sleep((entry?.candidate ? REPEAT_TICKS + 1 : 1) * TICK_MS);
    return describeFleet(entry, roster.all(), { tallies, withChanges: true });
  } finally {
    roster.stop();
    tallies.stop();
  }
}

/** Reads the stores, so no service need be running. */
export async function fetchVersion(bus: Bus, version: string, against?: string): Promise<VersionReport> {
  return describeVersion(bus, (await readEntry(bus, NO_KEYS)).entry, version, against);
}

export type SwapOutcome = { version: string } | { refusal: Refusal };

/** Has the leading watcher swap to a stored version. */
export const requestActivation = (bus: Bus, keys: Keys, version: string): Promise<SwapOutcome> =>
  requestSwap(bus, keys, 'activation', version);

/** Has it swap to the candidate. With a `version`, it does so only if that is still the candidate. */
export const requestPromotion = (bus: Bus, keys: Keys, version = 'candidate'): Promise<SwapOutcome> =>
  requestSwap(bus, keys, 'promotion', version);

const CALLS = { activation: ACTIVATE, promotion: PROMOTE };

async function requestSwap(bus: Bus, keys: Keys, purpose: keyof typeof CALLS, version: string): Promise<SwapOutcome> {
  let obstacle = '';
  for (const deadline = performance.now() + ACTIVATION_PATIENCE_MS; performance.now() < deadline; await sleep(200)) {
    // Only the serial is taken from the entry, and the watcher checks that.
    const { entry, problem } = await readEntry(bus, NO_KEYS);
    if (!entry) throw new Error(problem);
    try {
      const request = seal(keys, purpose, { version, serial: entry.serial });
      const reply = await bus.request(CALLS[purpose], request, { timeoutMs: ACTIVATION_TIMEOUT_MS });
      if (!('retry' in reply)) return reply;
      obstacle = 'the live entry keeps changing; try again';
    } catch (error) {
      if (!(error instanceof NoResponders)) throw error;
      obstacle = 'no watcher holds the lease, and only a watcher can swap';
    }
  }
  throw new Error(obstacle);
}
