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
  /** A change of the watcher's files or of the cluster's policies, or `usher activate`. */
  readonly cause: 'files' | 'cluster' | 'activate';
  readonly watcher: string;
  /** On the live one: the files that `usher activate` has put out of force. Here, the first release passes it on. */
  readonly setAside?: readonly string[] | undefined;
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
  /** The versions whose snapshots are stored, the live one first. */
  readonly history: readonly Activation[];
  /** Short forms of earlier versions of the files, reaching further back. */
  readonly superseded: readonly string[];
  readonly refusal?: Refusal | undefined;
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
    typeof entry.watcher?.id === 'string';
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

/** Whether the entry names a version as live, lately live or about to be. */
export function vouchesFor(entry: Entry | undefined, version: string): boolean {
  return (
    entry !== undefined && (entry.committing === version || entry.history.some((each) => each.version === version))
  );
}

/** The sequence comes first, so that rewriting a replayed entry cannot make an old activation new. */
export function isNewer(entry: Entry, than: Entry | undefined): boolean {
  return !than || (entry.sequence - than.sequence || entry.serial - than.serial) > 0;
}
