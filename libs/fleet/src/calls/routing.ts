import { NoResponders, type Bus, type Call, type Handler, type RequestOptions } from '@usher/bus';
import { shortVersion } from '../snapshot.ts';

/*
 * A member that has a version listens on a subject of that version's own, so a call never reaches one that lacks it
 * while another has it. The call's plain subject is for the rest: callers and servers of the first release, and a
 * version that a server has yet to fetch.
 */

export interface Versioned {
  readonly version: string;
}

const ofVersion = ({ subject }: { subject: string }, version: string): string =>
  `${subject}.v.${shortVersion(version)}`;

/** Rejects with `NoResponders` unless a member has that version loaded. */
export function callLoadedVersion<Request extends Versioned, Reply>(
  bus: Bus,
  call: Call<Request, Reply>,
  request: Request,
  options: RequestOptions,
): Promise<Reply> {
  return bus.request<Request, Reply>({ subject: ofVersion(call, request.version) }, request, options);
}

/** Makes a call that is served with `Member.serve`. */
export async function callVersion<Request extends Versioned, Reply>(
  bus: Bus,
  call: Call<Request, Reply>,
  request: Request,
  options: RequestOptions,
): Promise<Reply> {
  try {
    return await callLoadedVersion(bus, call, request, options);
  } catch (error) {
    if (!(error instanceof NoResponders)) throw error;
    return bus.request(call, request, options);
  }
}

/** Keeps a member in the queue groups of the calls that it can answer, and in no others. */
export interface Queues {
  add<Request extends Versioned, Reply>(call: Call<Request, Reply>, handler: Handler<Request, Reply>): void;
  /** `takesOthers` is whether it should get calls for any version beside these. */
  update(versions: readonly string[], takesOthers: boolean): void;
  /** Resolves once the calls that were taken are answered. */
  close(): Promise<void>;
}

export function createQueues(bus: Bus): Queues {
  const served: [Call<unknown, unknown>, Handler<never, unknown>][] = [];
  const joined = new Map<string, () => Promise<void>>();
  const leaving = new Set<Promise<void>>();

  function update(versions: readonly string[], takesOthers: boolean): void {
    const wanted = new Map<string, Handler<never, unknown>>();
    for (const [call, handler] of served) {
      if (takesOthers) wanted.set(call.subject, handler);
      for (const version of versions) wanted.set(ofVersion(call, version), handler);
    }
    for (const [subject, handler] of wanted)
      if (!joined.has(subject)) joined.set(subject, bus.serve({ subject }, handler));
    for (const [subject, leave] of joined) {
      if (wanted.has(subject)) continue;
      joined.delete(subject);
      const left: Promise<void> = leave().finally(() => leaving.delete(left));
      leaving.add(left);
    }
  }

  return {
    add: (call, handler) => void served.push([call, handler]),
    update,
    async close() {
      served.length = 0;
      update([], false);
      await Promise.all(leaving);
    },
  };
}
