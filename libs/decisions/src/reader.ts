// The aggregator's end of the log.
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@usher/basics';
import type { Journal } from '@usher/bus';
import type { Query, ServiceContext } from '@usher/service';
import { MAX_BATCH_ROWS } from './batch.ts';
import { readFilter } from './filter.ts';
import { retentionOf, type Retention, type RetentionOptions } from './flags.ts';
import { FLUSH, HAND_OVER } from './sinks.ts';
import { DecisionStore, type DecisionPage } from './store.ts';

export interface DecisionReader {
  find(query: Query): Promise<DecisionPage>;
  stop(): Promise<void>;
}

type Context = Pick<ServiceContext, 'bus' | 'log'>;

const FOLLOW_MS = 2000;
/** A query waits this long for the copy to catch up, and then says that it has not. */
const CATCH_UP_MS = 1000;
/** Batches are fetched one by one, this many at a time. */
const WINDOW = 32;

function readHandedOver({ bus }: Context, retention: Retention): DecisionReader {
  const store = new DecisionStore(retention);
  // Places go on rising across a restart, so that a follower's cursor stays good.
  let sequence = Math.floor(Date.now() / 10);
  return {
    async find(query) {
      bus.publish(FLUSH, null);
      await setImmediate();
      return store.find(readFilter(query, Date.now()), Date.now());
    },
    stop: bus.serve(HAND_OVER, (text) => (store.add(++sequence, text, Date.now()), null)),
  };
}

/** Keeps a copy of the stream's newest part, since NATS cannot search one. */
function readJournal({ log }: Context, journal: Journal, retention: Retention): DecisionReader {
  let copy = { store: new DecisionStore(retention), identity: '', sequence: 0 };
  let unreadable: string | undefined;
  let running: Promise<string | undefined> | undefined;

  function take(sequence: number, text: string | undefined): void {
    copy.sequence = sequence;
    try {
      if (text !== undefined) copy.store.add(sequence, text, Date.now());
    } catch (error) {
      if (!unreadable) log.warn({ error: messageOf(error) }, 'passed over a batch of decisions');
      unreadable = `some decisions were passed over: ${messageOf(error)}`;
    }
  }

  /** Says why the copy is not whole. */
  async function catchUp(): Promise<string | undefined> {
    const state = await journal.state();
    if (!state) return 'NATS has no stream for decisions yet; a watcher creates it';
    const { identity, first, last, maxBytes, maxAgeMs } = state;
    if (identity !== copy.identity) copy = { store: new DecisionStore(retention), identity, sequence: 0 };
    copy.store.retention = { maxBytes, maxAgeMs };
    for (let next = Math.max(first, copy.sequence + 1); next <= last; next += WINDOW) {
      const wanted = Array.from({ length: Math.min(WINDOW, last - next + 1) }, (_, index) => next + index);
      const texts = await Promise.all(wanted.map((sequence) => journal.read(sequence)));
      texts.forEach((text, index) => take(next + index, text));
    }
    return unreadable;
  }

  const follow = (): Promise<string | undefined> =>
    (running ??= catchUp()
      .catch((error: unknown) => `newer decisions cannot be read from NATS: ${messageOf(error)}`)
      .finally(() => (running = undefined)));
  const timer = setInterval(() => void follow(), FOLLOW_MS).unref();

  return {
    async find(query) {
      const filter = readFilter(query, Date.now());
      const late = sleep(CATCH_UP_MS, 'newer decisions are still being read from NATS', { ref: false });
      const notice = await Promise.race([follow(), late]);
      const { store, sequence } = copy;
      // A copy that is still filling has yet to reach the follower's place.
      if (notice && filter.after !== undefined && filter.after >= (sequence + 1) * MAX_BATCH_ROWS) {
        return { ...store.find({ limit: 1, before: 0 }, Date.now()), cursor: filter.after, notice };
      }
      return { ...store.find(filter, Date.now()), notice };
    },
    stop: async () => clearInterval(timer),
  };
}

/** On NATS the stream has the limits. In `usher serve` the flags do. */
export function openDecisionReader(context: Context, options: Partial<RetentionOptions>): DecisionReader {
  const { journal } = context.bus;
  return journal ? readJournal(context, journal, retentionOf({})) : readHandedOver(context, retentionOf(options));
}
