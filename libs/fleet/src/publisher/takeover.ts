import { filesOf, liveFiles, type Activation, type Entry } from '../entry.ts';
import { shortVersion } from '../snapshot.ts';

/** Every member reads the entry each second, so the list is kept short. */
const MAX_SET_ASIDE = 10;

/** The versions of the files that `usher activate` has put out of force, until the files next change. */
export function setAsideIn(entry: Entry | undefined): readonly string[] {
  const [live, before] = entry?.history ?? [];
  if (!entry || !live || live.cause === 'files' || live.cause === 'promote') return [];
  if (live.setAside) return live.setAside;
  // The first release noted only the files that its watcher had dealt with.
  const replaced = live.cause === 'activate' ? (before?.base ?? before?.version) : undefined;
  return [entry.watcher.files, replaced].flatMap((each) => (each && each !== liveFiles(entry) ? each : []));
}

/** What is set aside once `next` has replaced the live files of `entry`, while the watcher's own are `files`. */
export function setAsideBy(
  cause: Activation['cause'],
  entry: Entry | undefined,
  next: string,
  files: string | undefined,
): string[] | undefined {
  if (cause === 'files' || cause === 'promote' || !entry) return undefined;
  const chosenAgainst = cause === 'activate' ? [files ?? next, liveFiles(entry), entry.candidate ? filesOf(entry.candidate) : next] : [];
  return [...new Set([...chosenAgainst, ...setAsideIn(entry)])].filter((each) => each !== next).slice(0, MAX_SET_ASIDE);
}

/**
 * Whether a watcher that takes the lease should publish the `files` that it started with. It `wasStandby` if it has
 * known another watcher to lead, or to have the live files.
 */
export function shouldPublishOnTakeover(entry: Entry, id: string, files: string, wasStandby: boolean): boolean {
  // This watcher was the last to publish, and its files have changed while it was down.
  if (entry.watcher.id === id && entry.watcher.files !== files) return true;
  if (setAsideIn(entry).includes(files)) return false;
  return !wasStandby || !entry.superseded.includes(shortVersion(files));
}

/** Whether a standby's edit only repeats, late, a step that the fleet has taken and left behind. A revert does not. */
export function isEcho(entry: Entry, from: string | undefined, to: string): boolean {
  const [fromAge, toAge] = [from ?? '', to].map((each) => entry.superseded.indexOf(shortVersion(each)));
  return setAsideIn(entry).includes(to) || (toAge! >= 0 && toAge! < fromAge!);
}
