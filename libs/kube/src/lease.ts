import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '@usher/api';
import { messageOf, withTimeout } from '@usher/basics';
import type { ApiClient } from './api-client.ts';
import { hasStatus } from './api-error.ts';

export const LEASES = { group: 'coordination.k8s.io', version: 'v1', resource: 'leases' };

/** The three times of Kubernetes' own controllers. A leader steps down well before another may take over. */
const LEASE_SECONDS = 15;
const STEP_DOWN_MS = 10_000;
const RETRY_MS = 2000;

export interface LeaseOptions {
  namespace: string;
  name: string;
  /** No other process may have it. */
  holder: string;
  /** Called for each term, with a signal that ends it. */
  lead(signal: AbortSignal): void;
}

export interface Candidacy {
  readonly leading: boolean;
  /** Why the lease can be neither held nor seen to be held by another. */
  readonly failure: string | undefined;
  /** Hands the lease back, so that a standby need not wait for it to run out. */
  stop(): Promise<void>;
}

type Lease = KubeObject & { spec?: { holderIdentity?: string; leaseDurationSeconds?: number } };

/** A Lease has run out when this process has seen no change in it for its duration, so no two clocks need agree. */
export function standForLease(client: ApiClient, { namespace, name, holder, lead }: LeaseOptions): Candidacy {
  const stopping = new AbortController();
  let seen: { lease: Lease | undefined; at: number } = { lease: undefined, at: 0 };
  let term: AbortController | undefined;
  let deadline: NodeJS.Timeout | undefined;
  let failure: string | undefined;

  function stepDown(): void {
    clearTimeout(deadline);
    term?.abort();
    term = undefined;
  }

  /** An update creates a missing Lease, and unlike a POST it can be granted for one name. */
  async function write(holderIdentity: string, signal: AbortSignal): Promise<void> {
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const lease = {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: seen.lease?.metadata ?? { name },
      spec: { holderIdentity, leaseDurationSeconds: LEASE_SECONDS, renewTime },
    };
    seen = { lease: (await client.replace(LEASES, lease, { namespace, signal })) as Lease, at: performance.now() };
  }

  async function attempt(signal: AbortSignal): Promise<void> {
    const started = performance.now();
    const lease = (await client.get(LEASES, name, { namespace, signal })) as Lease | undefined;
    if (lease?.metadata.resourceVersion !== seen.lease?.metadata.resourceVersion)
      seen = { lease, at: performance.now() };
    const { holderIdentity, leaseDurationSeconds = LEASE_SECONDS } = lease?.spec ?? {};
    const runOut = performance.now() - seen.at > leaseDurationSeconds * 1000;
    if (holderIdentity && holderIdentity !== holder && !runOut) return stepDown();

    await write(holder, signal);
    clearTimeout(deadline);
    deadline = setTimeout(stepDown, started + STEP_DOWN_MS - performance.now());
    if (!term) lead((term = new AbortController()).signal);
  }

  async function run(): Promise<void> {
    while (!stopping.signal.aborted) {
      try {
        await withTimeout(STEP_DOWN_MS / 2, stopping.signal, attempt);
        failure = undefined;
      } catch (error) {
        if (!hasStatus(error, 409)) failure = `cannot take the Lease ${namespace}/${name}: ${messageOf(error)}`;
      }
      await sleep(RETRY_MS, undefined, { signal: stopping.signal }).catch(() => {});
    }
    const led = term !== undefined;
    stepDown();
    if (led) await withTimeout(RETRY_MS, undefined, (signal) => write('', signal)).catch(() => {});
  }

  const running = run();
  return {
    get leading() {
      return term !== undefined;
    },
    get failure() {
      return failure;
    },
    stop() {
      stopping.abort();
      return running;
    },
  };
}
