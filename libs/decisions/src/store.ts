import { MAX_BATCH_ROWS, readBatch } from './batch.ts';
import { Block, Search, type Entry } from './block.ts';
import type { Filter } from './filter.ts';
import type { Retention } from './flags.ts';
import type { Case, LoggedDecision } from './record.ts';

/** What `GET /decisions` answers. */
export interface DecisionPage {
  /** Newest first. */
  readonly decisions: readonly LoggedDecision[];
  /** How many decisions the evaluators could not hand over. */
  readonly dropped: number;
  /** How many the store holds, whatever the filter. */
  readonly stored: number;
  /** As `after`, it asks for what arrives next. */
  readonly cursor: number;
  /** Set when there are older matches. As `before`, it asks for them. */
  readonly older?: number;
  /** Why the page may lack decisions. */
  readonly notice?: string | undefined;
}

/** Whatever their size, more would only slow the collector of a process that may also answer reviews. */
const MAX_ENTRIES = 100_000;

/** Keeps a page of the largest cases well within what the bus carries. */
const MAX_PAGE_HOOKS = 5000;

const placeOf = ({ entries }: Block, index: number): number => entries.at(index)?.place ?? 0;

/** The newest decisions, in memory. */
export class DecisionStore {
  retention: Retention;
  readonly #blocks: Block[] = [];
  #count = 0;
  #bytes = 0;
  #dropped = 0;

  constructor(retention: Retention) {
    this.retention = retention;
  }

  /** `sequence` must rise with each batch. Throws on one that cannot be read. */
  add(sequence: number, text: string, now: number): void {
    const { dropped, cases, rows } = readBatch(text);
    this.#dropped += dropped;
    const share = text.length / rows.length;
    let place = sequence * MAX_BATCH_ROWS;
    for (const [uid, time, name, index] of rows) {
      let block = this.#blocks.at(-1);
      if (!block || block.isFull) this.#blocks.push((block = new Block()));
      block.add({ place: place++, uid, time, name, case: cases[index] as Case }, share);
      this.#bytes += share;
    }
    this.#count += rows.length;
    this.#forget(now);
  }

  find(given: Filter, now: number): DecisionPage {
    this.#forget(now);
    const filter = { ...given, since: Math.max(given.since ?? 0, now - this.retention.maxAgeMs) };
    const newest = this.#blocks.at(-1)?.entries.at(-1)?.place ?? 0;
    // A cursor from the future belongs to a log that has since been lost.
    const after = filter.after !== undefined && filter.after > newest ? 0 : filter.after;
    const found: Entry[] = [];
    let hooks = 0;
    let hasMore = false;
    for (const entry of this.#search({ ...filter, after })) {
      hasMore = found.length === filter.limit || hooks > MAX_PAGE_HOOKS;
      if (hasMore) break;
      found.push(entry);
      hooks += entry.case.hooks.length;
    }
    const last = hasMore ? found.at(-1)?.place : undefined;
    return {
      // The batches of several evaluators overlap in time.
      decisions: found.sort((a, b) => b.time - a.time || b.place - a.place).map(decisionOf),
      dropped: this.#dropped,
      stored: this.#count,
      ...(after === undefined ? { cursor: newest, older: last } : { cursor: last ?? newest }),
    };
  }

  /** From the newest back or, with `after`, from there on, so that a follower misses none. */
  *#search(filter: Filter & { since: number }): Generator<Entry> {
    const { after, before = Infinity, since } = filter;
    const search = new Search(filter);
    for (const block of after === undefined ? this.#blocks.toReversed() : this.#blocks) {
      if (block.newestTime < since) continue;
      if ((after !== undefined && placeOf(block, -1) <= after) || (before < Infinity && placeOf(block, 0) >= before))
        continue;
      const found = block.find(search);
      if (found.length > 0) yield* after === undefined ? found.reverse() : found;
    }
  }

  #forget(now: number): void {
    const { maxBytes, maxAgeMs } = this.retention;
    for (let [oldest] = this.#blocks; oldest; [oldest] = this.#blocks) {
      const isSurplus = this.#count - oldest.entries.length >= MAX_ENTRIES || this.#bytes > maxBytes;
      if (!isSurplus && oldest.newestTime >= now - maxAgeMs) return;
      this.#blocks.shift();
      this.#count -= oldest.entries.length;
      this.#bytes -= oldest.bytes;
    }
  }
}

function decisionOf({ uid, time, name, case: each }: Entry): LoggedDecision {
  return { uid, time: new Date(time).toISOString(), name, ...each };
}
