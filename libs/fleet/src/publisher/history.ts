// How one entry follows from the last.
import { filesOf, liveFiles, type Activation, type Candidate, type Entry } from '../entry.ts';
import { shortVersion } from '../snapshot.ts';

/** How many versions of the files stay stored for `usher activate`, the live one included. */
export const KEPT_VERSIONS = 10;

/** These are about 7 kB and 4 kB of the entry, which every member reads each second. */
export const KEPT_ACTIVATIONS = 30;
const REMEMBERED_VERSIONS = 256;

export type EntryContent = Omit<Entry, 'serial' | 'watcher'>;

/** The clock keeps these numbers growing when every record of the last one is lost. */
export const after = (last = 0): number => Math.max(Date.now(), last + 1);

/** What goes first is a busy cluster's changes, then repeats. Neither pushes out a version to roll back to. */
function trimmed(all: readonly Activation[]): Activation[] {
  const files = [...new Set(all.map(filesOf))].slice(0, KEPT_VERSIONS);
  const kept = all.filter((each) => files.includes(filesOf(each)));
  const isRepeat = (each: Activation, index: number): boolean =>
    kept.findIndex((other) => filesOf(other) === filesOf(each)) < index;
  while (kept.length > KEPT_ACTIVATIONS) {
    const ofCluster = kept.findLastIndex((each, index) => each.cause === 'cluster' && isRepeat(each, index));
    kept.splice(ofCluster >= 0 ? ofCluster : kept.findLastIndex(isRepeat), 1);
  }
  return kept;
}

/** The files that are left behind when the fleet turns to `next`, the latest first. */
function supersededBy(next: string, previous: Entry | undefined): string[] {
  if (!previous) return [];
  const left = [...(previous.candidate ? [filesOf(previous.candidate)] : []), liveFiles(previous)].map(shortVersion);
  return [...new Set([...left, ...previous.superseded])]
    .filter((each) => each !== shortVersion(next))
    .slice(0, REMEMBERED_VERSIONS);
}

/** The entry that makes `activation` live. Only a change in the cluster leaves a candidate standing. */
export function activate(previous: Entry | undefined, activation: Activation): EntryContent {
  const candidate = activation.cause === 'cluster' ? previous?.candidate : undefined;
  const earlier = (previous?.history ?? []).map((each) => ({ ...each, setAside: undefined }));
  return {
    version: activation.version,
    sequence: after(previous?.sequence),
    history: trimmed([activation, ...earlier]),
    superseded: supersededBy(filesOf(candidate ?? activation), previous),
    refusal: previous?.refusal,
    candidate,
  };
}

/** The entry with another candidate, or with none. */
export function propose(previous: Entry, candidate: Candidate | undefined): EntryContent {
  const superseded = supersededBy(candidate ? filesOf(candidate) : liveFiles(previous), previous);
  return { ...previous, candidate, superseded };
}

/** The revision at which the fleet last had these files. */
export function recordedRevision(entry: Entry | undefined, files: string): string | undefined {
  return [entry?.candidate, ...(entry?.history ?? [])].find((each) => each && filesOf(each) === files)?.revision;
}
