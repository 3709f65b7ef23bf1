import { setMaxListeners } from 'node:events';
import { messageOf } from '@usher/basics';
import { BusTimeout, type Bus } from '@usher/bus';
import type { CallWebhook } from '@usher/dialects/kubernetes';
import { callVersion, WEBHOOK_CALL } from '@usher/fleet';
import { traced } from '@usher/service';

/** How long past a call's own timeout the dispatcher's report of it is awaited. The chain's margin covers this. */
const GRACE_MS = 50;

/** Calls the webhooks of one configuration version through any dispatcher. */
export function webhookPort(bus: Bus, version: string): CallWebhook {
  return async (call, { signal }) => {
    const attributes = { 'usher.webhook': call.name, 'usher.webhook.configuration': call.configuration };
    // Every validating webhook of a review listens to the one signal, and Node warns past ten.
    if (signal) setMaxListeners(0, signal);
    try {
      return await traced(`${call.type} webhook`, { attributes }, (headers) =>
        callVersion(bus, WEBHOOK_CALL, { ...call, version }, { timeoutMs: call.timeoutMs + GRACE_MS, signal, headers }),
      );
    } catch (error) {
      const reason = error instanceof BusTimeout ? 'context deadline exceeded' : 'no dispatcher could make the call';
      return { error: `failed to call webhook: ${reason}: ${messageOf(error)}`, code: 503 };
    }
  };
}
