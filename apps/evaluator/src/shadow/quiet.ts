import type { AdmissionEngine, ReviewContext } from '@usher/admission';
import { accessCheck, compileChain, readFromCluster, type Chain } from '@usher/authorization';
import { BusUnavailable, NoResponders, type Bus } from '@usher/bus';
import { compileAdmission, type EngineOptions } from '@usher/dialects';
import { authorizationOf } from '@usher/dialects/usher';
import { callLoadedVersion, callVersion, SANDBOX_CALL, type Snapshot } from '@usher/fleet';
import type { ApiClient } from '@usher/kube';

/** A version compiled for trials. It calls no webhook, and leaves nothing in the metrics or the logs. */
export interface QuietEngines {
  readonly admission: AdmissionEngine;
  /** The local authorization rules alone. */
  readonly chain: Chain;
  readonly authorizersLeftOut: readonly string[];
}

export interface TrialContext extends ReviewContext {
  /** The Wasm policies that no sandbox could be asked about. The verdict then means nothing. */
  readonly unreached: string[];
}

/** `options` are those of the ordinary engine that only read. */
export async function compileQuietly(
  bus: Bus,
  client: ApiClient | undefined,
  { configuration, version }: Snapshot,
  options: EngineOptions,
  side: 'live' | 'candidate',
): Promise<QuietEngines> {
  const { authorization, authorizationPolicies } = authorizationOf(configuration);
  const source = { authorization: undefined, authorizationPolicies };
  const chain = await compileChain(source, { readStored: client && readFromCluster(client) });
  // A sandbox of the first release takes calls for any version, but must refuse those for a candidate.
  const call = side === 'live' ? callVersion : callLoadedVersion;
  const admission = await compileAdmission(configuration, {
    ...options,
    authorize: accessCheck(chain, client),
    callWasm: (request, context) =>
      call(bus, SANDBOX_CALL, { ...request, version }, { timeoutMs: request.timeoutMs }).catch((error: unknown) => {
        const isUnreached = error instanceof NoResponders || error instanceof BusUnavailable;
        if (isUnreached) (context as TrialContext).unreached.push(request.policy);
        throw error;
      }),
  });
  return {
    admission,
    chain,
    authorizersLeftOut: (authorization?.authorizers ?? []).map(({ name }) => `authorizer ${name}`),
  };
}
