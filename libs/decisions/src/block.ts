import type { Filter } from './filter.ts';
import { hasResult, RESULTS, type Case } from './record.ts';

export interface Entry {
  /** Its place in the log, which rises with each entry. */
  readonly place: number;
  readonly uid: string;
  readonly time: number;
  readonly name: string;
  readonly case: Case;
}

/** With three bits for each of a block's few hundred values, a search enters about one block in 500 in vain. */
const ENTRIES = 64;
const BITS = 8192;
const PROBES = 3;

const FIELDS = ['uid', 'name', 'namespace', 'user', 'policy', 'exception', 'result'] as const;
type Field = (typeof FIELDS)[number];

/** FNV-1a, from a start that depends on the field. */
function hashOf(field: Field, value: string): number {
  let hash = 0x811c9dc5 + FIELDS.indexOf(field);
  for (let index = 0; index < value.length; index++) hash = Math.imul(hash ^ value.charCodeAt(index), 0x01000193);
  return hash ^ (hash >>> 15);
}

const bitOf = (hash: number, probe: number): number => (hash + probe * ((hash >>> 16) | 1)) & (BITS - 1);

/** The hashes that a block must have seen to hold a match. */
export function hashesOf(filter: Filter): number[] {
  return FIELDS.flatMap((field) => {
    const value = filter[field];
    return value === undefined || (field === 'name' && value.endsWith('*')) ? [] : [hashOf(field, value)];
  });
}

/**
 * A run of entries with a Bloom filter of their values. A search skips the blocks that cannot match, and the log
 * forgets a block as a whole, so there is no index to keep in step.
 */
export class Block {
  readonly entries: Entry[] = [];
  bytes = 0;
  newestTime = 0;
  readonly #bits = new Int32Array(BITS / 32);

  get isFull(): boolean {
    return this.entries.length >= ENTRIES;
  }

  add(entry: Entry, bytes: number): void {
    const previous = this.entries.at(-1);
    this.entries.push(entry);
    this.bytes += bytes;
    this.newestTime = Math.max(this.newestTime, entry.time);
    this.#mark('uid', entry.uid);
    this.#mark('name', entry.name);
    if (entry.case !== previous?.case) this.#markCase(entry.case);
  }

  mayHold(hashes: readonly number[]): boolean {
    for (const hash of hashes) {
      for (let probe = 0; probe < PROBES; probe++) {
        const bit = bitOf(hash, probe);
        if (!((this.#bits[bit >>> 5] as number) & (1 << bit))) return false;
      }
    }
    return true;
  }

  #markCase(each: Case): void {
    this.#mark('namespace', each.namespace);
    this.#mark('user', each.user);
    for (const result of RESULTS) if (hasResult(each, result)) this.#mark('result', result);
    for (const { name, configuration, exception } of each.hooks) {
      this.#mark('policy', name);
      if (configuration) this.#mark('policy', `${configuration}/${name}`);
      if (exception) this.#mark('exception', exception);
    }
  }

  #mark(field: Field, value: string): void {
    const hash = hashOf(field, value);
    for (let probe = 0; probe < PROBES; probe++) {
      const bit = bitOf(hash, probe);
      (this.#bits[bit >>> 5] as number) |= 1 << bit;
    }
  }
}

export function matches({ uid, name, time, case: each }: Entry, filter: Filter): boolean {
  const { policy, exception, result } = filter;
  return (
    (filter.uid ?? uid) === uid &&
    (filter.name?.endsWith('*') ? name.startsWith(filter.name.slice(0, -1)) : (filter.name ?? name) === name) &&
    time >= (filter.since ?? 0) &&
    (filter.namespace ?? each.namespace) === each.namespace &&
    (filter.user ?? each.user) === each.user &&
    (result === undefined || hasResult(each, result)) &&
    (exception === undefined || each.hooks.some((hook) => hook.exception === exception)) &&
    (policy === undefined ||
      each.hooks.some(
        (hook) => hook.name === policy || (hook.configuration && `${hook.configuration}/${hook.name}` === policy),
      ))
  );
}
