import { defineCall, defineTopic } from '@usher/bus';
import type { Json } from '@usher/json';
import type { MetricFamilies, Need, Role, ServiceProblem } from '@usher/service';
import type { Entry, Refusal } from './entry.ts';
import type { Sealed } from './signing.ts';
import type { Trait } from './traits.ts';

export interface Identity {
  readonly id: string;
  readonly role: Role;
  readonly instance: string;
}

/** Tells apart a restarted member from its former self, and two that were given the same id. */
export function keyOf({ id, role, instance }: Identity): string {
  return `${instance} ${role} ${id}`;
}

export type Announcement =
  | { readonly step: 'prepare'; readonly swap: string; readonly version: string; readonly sequence: number }
  | { readonly step: 'hold'; readonly swap: string; readonly entry: Sealed<Entry> }
  | { readonly step: 'commit' | 'abort'; readonly entry?: Sealed<Entry> | undefined }
  /** Proves to the member that sent `challenge` that this entry is today's, not a replay. */
  | { readonly step: 'attest'; readonly challenge: string; readonly entry: Sealed<Entry> };

export interface Vote extends Identity {
  readonly swap: string;
  readonly step: 'prepare' | 'hold';
  readonly refusal?: string | undefined;
}

/** What a service says of itself. */
export interface Condition {
  /** Read them with `hasTrait`, since the first release sends none. */
  readonly traits?: readonly Trait[] | undefined;
  /** The hash of what it has compiled or, for a watcher, of its last valid files. */
  readonly version?: string | undefined;
  /** Other versions that requests in flight still need. */
  readonly using?: readonly string[] | undefined;
  /** Why it cannot follow: a failed load, or invalid files. */
  readonly problem?: string | undefined;
  /** Why it cannot confirm what is live. */
  readonly stale?: string | undefined;
  /** Whether this watcher holds the lease. */
  readonly leader?: boolean | undefined;
  /** Its own entry, sent while the store has none or an older one. */
  readonly remembered?: Sealed<Entry> | undefined;
  readonly challenge?: string | undefined;
}

export interface Heartbeat extends Identity, Condition {
  readonly leaving?: boolean;
  /** From the service's `Health`. A member of release 0.1 sends none of them. */
  readonly problems?: readonly ServiceProblem[];
  readonly notices?: readonly ServiceProblem[];
  readonly needs?: readonly Need[];
}

/** The heavy half of a heartbeat, sent only while an aggregator asks for it. */
export interface Report extends Identity, Pick<Condition, 'traits'> {
  readonly metrics: MetricFamilies;
  /** Whatever else the role has to say, such as an evaluator's loaded hooks. */
  readonly details?: Json | undefined;
  /** It has only the metric that was asked for, and no details. */
  readonly isPartial?: true;
}

export interface ActivationRequest {
  /** A version, or the start of one. */
  readonly version: string;
  /** The serial of the entry that the operator saw, which makes a request good only once. */
  readonly serial: number;
}

export type ActivationReply = { readonly version: string } | { readonly refusal: Refusal } | { readonly retry: true };

export const ANNOUNCEMENTS = defineTopic<Sealed<Announcement>>('usher.config.version');
export const VOTES = defineTopic<Vote>('usher.config.vote');
export const ACTIVATE = defineCall<Sealed<ActivationRequest>, ActivationReply>('usher.config.activate');
/** Its `version` must be the candidate. */
export const PROMOTE = defineCall<Sealed<ActivationRequest>, ActivationReply>('usher.config.promote');
export const HEARTBEATS = defineTopic<Heartbeat>('usher.fleet.heartbeat');
export const REPORTS = defineTopic<Report>('usher.fleet.report');
/** Asks every service for a heartbeat now, and maybe for a report, whole or of `only` one metric. */
export const ROLL_CALLS = defineTopic<{ readonly reports: boolean; readonly only?: string | undefined }>(
  'usher.fleet.roll-call',
);
