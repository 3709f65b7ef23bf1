import type { Filter } from './filter.ts';
import { hasResult, RESULTS, type Case } from './record.ts';

/** A webhook is also known with its configuration, and a namespaced policy without its namespace. */
function namesOf({ name, configuration }: Case['hooks'][number]): string[] {
  if (configuration) return [name, `${configuration}/${name}`];
  return name.includes('/') ? [name, name.slice(name.indexOf('/') + 1)] : [name];
}

export interface Entry {
  /** Its place in the log, which rises with each entry. */
  readonly place: number;
  readonly uid: string;
  readonly time: number;
  readonly name: string;
  readonly case: Case;
}

/** Even if no two names in a block begin alike, a search enters only about one block in fifty in vain. */
const ENTRIES = 64;
const BITS = 16_384;
const PROBES = 3;
const LONGEST_PREFIX = 24;

const CASE_FIELDS = ['namespace', 'user', 'policy', 'exception', 'result'] as const;
const FIELDS = ['uid', 'name', ...CASE_FIELDS] as const;
type Field = (typeof FIELDS)[number];

/** FNV-1a, from a start that depends on the field. `onPrefix` gets the hash of each beginning of the value. */
function hashOf(field: Field, value: string, onPrefix?: (hash: number) => void): number {
  let hash = 0x811c9dc5 + FIELDS.indexOf(field);
  for (let index = 0; index < value.length; index++) {
    hash = Math.imul(hash ^ value.charCodeAt(index), 0x01000193);
    if (index < LONGEST_PREFIX) onPrefix?.(hash);
  }
  return hash;
}

const bitOf = (hash: number, probe: number): number =>
  ((hash ^ (hash >>> 15)) + probe * ((hash >>> 16) | 1)) & (BITS - 1);
const signatureOf = (hash: number): number => (1 << bitOf(hash, 0)) | (1 << (hash >>> 27));

/** A filter, prepared for many blocks. */
export class Search {
  readonly hashes: number[] = [];
  signature = 0;
  readonly #filter: Filter;
  readonly #prefix: string | undefined;

  constructor(filter: Filter) {
    this.#filter = filter;
    this.#prefix = filter.name?.endsWith('*') ? filter.name.slice(0, -1) : undefined;
    const name = this.#prefix?.slice(0, LONGEST_PREFIX) ?? filter.name;
    if (name) this.hashes.push(hashOf('name', name));
    if (filter.uid !== undefined) this.hashes.push(hashOf('uid', filter.uid));
    for (const field of CASE_FIELDS) {
      const value = filter[field];
      if (value === undefined) continue;
      this.hashes.push(hashOf(field, value));
      this.signature |= signatureOf(hashOf(field, value));
    }
  }

  matches({ place, uid, name, time, case: each }: Entry): boolean {
    const filter = this.#filter;
    const { policy, exception, result } = filter;
    const isOfPolicy = (hook: Case['hooks'][number]): boolean => namesOf(hook).includes(policy as string);
    return (
      place > (filter.after ?? -1) &&
      place < (filter.before ?? Infinity) &&
      time >= (filter.since ?? 0) &&
      (filter.uid ?? uid) === uid &&
      (this.#prefix === undefined ? (filter.name ?? name) === name : name.startsWith(this.#prefix)) &&
      (filter.namespace ?? each.namespace) === each.namespace &&
      (filter.user ?? each.user) === each.user &&
      (result === undefined || hasResult(each, result)) &&
      (exception === undefined || each.hooks.some((hook) => hook.exception === exception)) &&
      (policy === undefined || each.hooks.some(isOfPolicy))
    );
  }
}

/**
 * A run of entries with a Bloom filter of their values, and a small one for each entry, which rules out values that
 * are all in the block but never together. The log forgets a block as a whole, so there is no index to keep in step.
 */
export class Block {
  readonly entries: Entry[] = [];
  bytes = 0;
  newestTime = 0;
  /** The block's filter, and after it the entries'. */
  readonly #words = new Int32Array(BITS / 32 + ENTRIES);
  #signature = 0;

  get isFull(): boolean {
    return this.entries.length >= ENTRIES;
  }

  add(entry: Entry, bytes: number): void {
    const previous = this.entries.at(-1);
    this.#mark(hashOf('uid', entry.uid));
    if (entry.name !== previous?.name) this.#mark(hashOf('name', entry.name, this.#mark));
    if (entry.case !== previous?.case) this.#markCase(entry.case);
    this.#words[BITS / 32 + this.entries.length] = this.#signature;
    this.entries.push(entry);
    this.bytes += bytes;
    this.newestTime = Math.max(this.newestTime, entry.time);
  }

  /** The oldest first. */
  find(search: Search): Entry[] {
    const [words, found] = [this.#words, [] as Entry[]];
    const { hashes, signature } = search;
    for (const hash of hashes) {
      for (let probe = 0; probe < PROBES; probe++) {
        const bit = bitOf(hash, probe);
        if (!((words[bit >>> 5] as number) & (1 << bit))) return found;
      }
    }
    for (let index = 0; index < this.entries.length; index++) {
      if (((words[BITS / 32 + index] as number) & signature) !== signature) continue;
      if (search.matches(this.entries[index] as Entry)) found.push(this.entries[index] as Entry);
    }
    return found;
  }

  #markCase(each: Case): void {
    this.#signature = 0;
    const mark = (field: Field, value: string): void => {
      const hash = hashOf(field, value);
      this.#mark(hash);
      this.#signature |= signatureOf(hash);
    };
    mark('namespace', each.namespace);
    mark('user', each.user);
    for (const result of RESULTS) if (hasResult(each, result)) mark('result', result);
    for (const hook of each.hooks) {
      for (const name of namesOf(hook)) mark('policy', name);
      if (hook.exception) mark('exception', hook.exception);
    }
  }

  readonly #mark = (hash: number): void => {
    for (let probe = 0; probe < PROBES; probe++) {
      const bit = bitOf(hash, probe);
      (this.#words[bit >>> 5] as number) |= 1 << bit;
    }
  };
}
