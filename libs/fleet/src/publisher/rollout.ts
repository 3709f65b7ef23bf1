import { canonicalJson } from '@usher/json';
import type { ServiceContext } from '@usher/service';
import { filesOf, liveFiles, type Candidate, type Entry } from '../entry.ts';
import type { Announcement } from '../messages.ts';
import { baseVersionOf, type PackedSnapshot } from '../snapshot.ts';
import type { TallyBook } from '../trials/book.ts';
import { hasUntried } from '../trials/tally.ts';
import { after, propose, type EntryContent } from './history.ts';
import type { Ledger } from './ledger.ts';
import type { ApiOverlay } from './overlay.ts';
import type { OwnFiles } from './own-files.ts';

export interface RolloutOptions {
  rollout?: 'immediate' | 'shadow' | undefined;
  /** In milliseconds. */
  promoteAfter?: number | undefined;
  promoteMinReviews?: number | undefined;
}

/** Few enough for a quiet cluster, and enough that a candidate is never promoted on no evidence. */
const DEFAULT_MIN_REVIEWS = 100;

/** A leader's writes that leave the live version as it is. None waits for a vote, so none can hold up a rollback. */
export interface Rollout {
  /** Makes these files the candidate. If they are live, there is then none. */
  propose(snapshot: PackedSnapshot): Promise<void>;
  /** Brings the entry's revision and candidate up to date. */
  refresh(): Promise<void>;
}

interface Parts {
  readonly ledger: Ledger;
  readonly files: OwnFiles;
  readonly overlay: ApiOverlay;
  readonly tallies: TallyBook;
  announce(announcement: Announcement): void;
}

export function createRollout(
  { id, log }: ServiceContext,
  { promoteAfter, promoteMinReviews = DEFAULT_MIN_REVIEWS }: RolloutOptions,
  { ledger, files, overlay, tallies, announce }: Parts,
): Rollout {
  const promotion = promoteAfter === undefined ? undefined : { afterMs: promoteAfter, minReviews: promoteMinReviews };
  /** Laying the cluster's part over the files packs them again, so it is done only when this changes. */
  let laidFor = '';
  const stateWith = (version: string): string => `${version} ${ledger.entry?.version} ${overlay.changes}`;

  async function write(content: EntryContent, dealtWith: string | undefined): Promise<void> {
    // To the first release this means "no swap is under way", and hands it the entry.
    announce({ step: 'abort', entry: (await ledger.write(content, dealtWith)).sealed });
  }

  async function lay(source: PackedSnapshot): Promise<Pick<Candidate, 'version' | 'base' | 'beside'>> {
    const [{ changes }, { version: beside }] = [overlay, ledger.entry as Entry];
    const snapshot = await overlay.over(source, await ledger.live(files.snapshot));
    await ledger.store(snapshot);
    laidFor = changes === overlay.changes ? stateWith(snapshot.version) : '';
    return { version: snapshot.version, base: baseVersionOf(snapshot), beside };
  }

  const revisionOf = (holder: Pick<Candidate, 'version' | 'base' | 'revision'>): string | undefined =>
    (filesOf(holder) === files.snapshot?.version && files.revision) || holder.revision;

  async function refreshed(candidate: Candidate): Promise<Candidate | undefined> {
    const isOwn = filesOf(candidate) === files.snapshot?.version;
    const source = isOwn ? files.snapshot : await ledger.candidate();
    if (!source) return void log.warn({ version: candidate.version }, 'the candidate is lost with the store');
    return {
      ...candidate,
      ...(laidFor !== stateWith(candidate.version) && (await lay(source))),
      revision: revisionOf(candidate),
      promotion,
      hasDenied: candidate.hasDenied || tallies.sum(candidate).newlyDenied > 0 || undefined,
      hasUntried: candidate.hasUntried || hasUntried(tallies.findings(candidate, true)) || undefined,
    };
  }

  return {
    async propose(snapshot) {
      const { revision } = files;
      const isLive = snapshot.version === liveFiles(ledger.entry as Entry);
      const laid = isLive ? undefined : await lay(snapshot);
      const time = new Date(after(Date.parse(ledger.entry?.candidate?.time ?? '') || 0)).toISOString();
      const candidate = laid && { ...laid, time, watcher: id, revision, promotion };
      await write(propose(ledger.entry as Entry, candidate), snapshot.version);
      if (candidate) log.info({ version: candidate.version, revision }, 'the files are the candidate');
      else log.info('the files are the live version again, so there is no candidate');
    },

    async refresh() {
      const { entry } = ledger;
      const [live, ...earlier] = entry?.history ?? [];
      if (!entry || !live) return;
      const revision = revisionOf(live);
      const candidate = entry.candidate && (await refreshed(entry.candidate));
      const isSame = revision === live.revision && canonicalJson([candidate]) === canonicalJson([entry.candidate]);
      if (isSame || entry !== ledger.entry) return;
      await write({ ...entry, history: [{ ...live, revision }, ...earlier], candidate }, entry.watcher.files);
      if (candidate?.version !== entry.candidate?.version) await ledger.prune();
    },
  };
}
