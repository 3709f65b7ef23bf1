import { messageOf } from '@usher/basics';
import type { Bus } from '@usher/bus';
import type { Role } from '@usher/service';
import { NO_KEYS, unseal, type Keys, type Sealed } from './signing.ts';
import { isDigest } from './snapshot.ts';

export const ENTRY_KEY = 'live';

/** A version going live. */
export interface Activation {
  readonly version: string;
  /** RFC 3339. */
  readonly time: string;
  /** The version of its files alone, when it also holds a cluster's policies. */
  readonly base?: string | undefined;
  /** A change of the watcher's files or of the cluster's policies, `usher activate`, or a candidate's promotion. */
  readonly cause: 'files' | 'cluster' | 'activate' | 'promote';
  readonly watcher: string;
  /** The Git commit of its files, or `--revision`. It is no part of the version's hash. */
  readonly revision?: string | undefined;
  /** On the live one: the files that `usher activate` has put out of force. Here, the first release passes it on. */
  readonly setAside?: readonly string[] | undefined;
}

/** A version that is judged beside the live one. The first release reads past it, and so never loads it. */
export interface Candidate extends Pick<Activation, 'version' | 'base' | 'watcher' | 'revision'> {
  /** When these files became the candidate. It also names the trial, which outlasts a change in the cluster. */
  readonly time: string;
  /** The live version whose part from the cluster it shares. Against any other, that part would show as its doing. */
  readonly beside: string;
  readonly promotion?: { readonly afterMs: number; readonly minReviews: number } | undefined;
  /** Whether it would have denied a review. Kept here, since the evaluator that saw it and the watcher may both go. */
  readonly hasDenied?: true | undefined;
  /** Likewise for a review that it would newly send to a hook which no trial runs. */
  readonly hasUntried?: true | undefined;
}

export interface Refusal {
  readonly version: string;
  readonly time: string;
  readonly member: string;
  readonly role: Role;
  readonly reason: string;
}

/** The single truth about what is live. Only the watcher that holds the lease writes it. */
export interface Entry {
  readonly version: string;
  /** Grows with each activation. It follows the clock, so it keeps growing when the store is lost. */
  readonly sequence: number;
  /** Grows likewise with each write. */
  readonly serial: number;
  /** Set from just before a hold until its commit. While it is, a read gives no lease. */
  readonly committing?: string | undefined;
  /** Each time that a stored version went live, the latest first. */
  readonly history: readonly Activation[];
  /** Short forms of earlier versions of the files, reaching further back. */
  readonly superseded: readonly string[];
  readonly refusal?: Refusal | undefined;
  readonly candidate?: Candidate | undefined;
  /** The writer, and the version of its files once it had nothing more to do about them. */
  readonly watcher: { readonly id: string; readonly instance: string; readonly files?: string | undefined };
}

/** An entry that has been verified, with the proof to pass on. */
export interface KnownEntry extends Entry {
  readonly sealed: Sealed<Entry>;
}

export interface StoredEntry {
  /** 0 when the store holds nothing. */
  readonly revision: number;
  readonly entry?: KnownEntry;
  /** Why there is no entry. */
  readonly problem?: string;
  /** What the store holds, if that is well formed but not signed by a trusted key. */
  readonly unverified?: Entry | undefined;
}

export const filesOf = ({ version, base }: Pick<Activation, 'version' | 'base'>): string => base ?? version;

/** What to compare with a watcher's files. */
export function liveFiles({ version, history }: Entry): string {
  return history[0]?.base ?? version;
}

export function openEntry(keys: Keys, sealed: Sealed<Entry>): KnownEntry {
  const entry = unseal(keys, 'entry', sealed);
  const wellFormed =
    isDigest(entry?.version) &&
    [entry.sequence, entry.serial].every(Number.isSafeInteger) &&
    [entry.history, entry.superseded].every(Array.isArray) &&
    typeof entry.watcher?.id === 'string' &&
    (entry.candidate === undefined || isDigest(entry.candidate?.version));
  if (!wellFormed) throw new Error('the entry is malformed');
  return { ...entry, sealed };
}

/** Rejects only when the store cannot be read. An entry equal to `known` is not verified again. */
export async function readEntry(bus: Bus, keys: Keys, known?: KnownEntry): Promise<StoredEntry> {
  const stored = await bus.values.get(ENTRY_KEY);
  if (!stored) return { revision: 0, problem: 'the store names no live version' };
  const { revision, value } = stored;
  try {
    const sealed = JSON.parse(value) as Sealed<Entry>;
    const same = known && sealed.payload === known.sealed.payload && sealed.signature === known.sealed.signature;
    return { revision, entry: same ? known : openEntry(keys, sealed) };
  } catch (error) {
    return { revision, problem: `refused the stored entry: ${messageOf(error)}`, unverified: peek(value) };
  }
}

function peek(value: string): Entry | undefined {
  try {
    return openEntry(NO_KEYS, JSON.parse(value) as Sealed<Entry>);
  } catch {
    return undefined;
  }
}

/** Whether the entry names a version as live, lately live, about to be, or the candidate. */
export function vouchesFor(entry: Entry | undefined, version: string): boolean {
  if (!entry) return false;
  return [entry.committing, entry.candidate?.version, ...entry.history.map((each) => each.version)].includes(version);
}

/** The sequence comes first, so that rewriting a replayed entry cannot make an old activation new. */
export function isNewer(entry: Entry, than: Entry | undefined): boolean {
  return !than || (entry.sequence - than.sequence || entry.serial - than.serial) > 0;
}
