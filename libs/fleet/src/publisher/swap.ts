import { traced, type ServiceContext } from '@usher/service';
import { Counter, Histogram } from 'prom-client';
import type { Activation, KnownEntry, Refusal } from '../entry.ts';
import type { Vote } from '../messages.ts';
import { baseVersionOf, type PackedSnapshot } from '../snapshot.ts';
import { openBallot, type Ballot, type Electorate } from './ballot.ts';
import { activate, recordedRevision } from './history.ts';
import type { Ledger } from './ledger.ts';
import type { OwnFiles } from './own-files.ts';
import { setAsideBy } from './takeover.ts';

/** Resolves once `snapshot` is live, or to the refusal that stopped it. `files` is noted in the entry that commits. */
export type Swap = (
  snapshot: PackedSnapshot,
  cause: Activation['cause'],
  files: string | undefined,
) => Promise<Refusal | undefined>;

interface Parts {
  readonly ledger: Ledger;
  readonly files: OwnFiles;
  /** Every member has prepared the snapshot, and none holds requests yet. */
  beforeCommit(snapshot: PackedSnapshot): Promise<void>;
}

export function createSwap(
  { id, log, registry }: ServiceContext,
  { ledger, files: own, beforeCommit }: Parts,
  electorate: Electorate,
): Swap {
  const registers = [registry];
  const swaps = new Counter({
    name: 'usher_swaps_total',
    help: 'Swaps that were committed, refused by a member, or interrupted by a failure of the bus.',
    labelNames: ['result'],
    registers,
  });
  for (const result of ['committed', 'refused', 'interrupted']) swaps.inc({ result }, 0);
  const durations = new Histogram({
    name: 'usher_swap_duration_seconds',
    help: 'The time from storing a snapshot to its commit.',
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
    registers,
  });

  /** Before the first entry nobody has a lease, so there is nothing to hold. */
  async function agree(ballot: Ballot, snapshot: PackedSnapshot): Promise<Vote | undefined> {
    const { version } = snapshot;
    const refusal = await traced('prepare', {}, (headers) =>
      ballot.prepare(version, ledger.entry?.sequence ?? 0, headers),
    );
    if (!refusal) await beforeCommit(snapshot);
    const { entry } = ledger;
    if (refusal || !entry) return refusal;
    const marked = await ledger.write({ ...entry, committing: version }, entry.watcher.files);
    return traced('hold', {}, (headers) => ballot.hold(marked, headers));
  }

  async function abort(version: string, { id: member, role, refusal: reason = '' }: Vote): Promise<Refusal> {
    const refusal = { version, time: new Date().toISOString(), member, role, reason };
    log.error({ version, member, reason }, 'a member refused the snapshot, so nothing changed');
    const { entry } = ledger;
    const written = entry && (await ledger.write({ ...entry, committing: undefined, refusal }, entry.watcher.files));
    electorate.announce({ step: 'abort', entry: written?.sealed });
    return refusal;
  }

  async function commit(
    snapshot: PackedSnapshot,
    cause: Activation['cause'],
    files: string | undefined,
  ): Promise<KnownEntry> {
    const base = baseVersionOf(snapshot);
    const next = base ?? snapshot.version;
    const activation = {
      version: snapshot.version,
      base,
      setAside: setAsideBy(cause, ledger.entry, next, files),
      time: new Date().toISOString(),
      cause,
      watcher: id,
      revision: (next === own.snapshot?.version && own.revision) || recordedRevision(ledger.entry, next),
    };
    const entry = await ledger.write(activate(ledger.entry, activation), files);
    electorate.announce({ step: 'commit', entry: entry.sealed });
    return entry;
  }

  const run: Swap = async (snapshot, cause, files) => {
    const { version } = snapshot;
    const observe = durations.startTimer();
    const ballot = openBallot(electorate);
    try {
      await ledger.store(snapshot);
      const against = await agree(ballot, snapshot);
      const refusal = against && (await abort(version, against));
      if (!refusal) {
        await traced('commit', {}, () => commit(snapshot, cause, files));
        log.info({ version, cause, seconds: observe() }, 'committed');
      }
      swaps.inc({ result: refusal ? 'refused' : 'committed' });
      return refusal;
    } catch (error) {
      swaps.inc({ result: 'interrupted' });
      throw error;
    } finally {
      ballot.close();
    }
  };

  return (snapshot, cause, files) => {
    const attributes = { 'usher.config.version': snapshot.version, 'usher.swap.cause': cause };
    return traced('swap', { parent: {}, attributes }, () => run(snapshot, cause, files));
  };
}
