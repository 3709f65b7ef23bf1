import type { Run } from '../runtime/run.ts';
import { accepts, STATE_WORK, type Nfa, type State } from './nfa.ts';

/** What a cell of the table holds when it is not the offset of a row. */
const UNKNOWN = -1;
const MATCHED = -2;
const FAILED = -3;

/** Table cells and remembered NFA states. Past this the cache starts again, which bounds its memory. */
const MAX_CACHE_SIZE = 50_000;

interface Row {
  readonly states: readonly State[];
  matchesAtEnd?: boolean;
}

/** Tells whether a pattern occurs in a text, by one table look-up per character. Rows are built as texts need them. */
export class Dfa {
  /** The code points at which a column starts. The pattern cannot tell those within one column apart. */
  private readonly boundaries: readonly number[];
  private readonly asciiColumns: Uint8Array;
  private table: number[] = [];
  private rows: Row[] = [];
  private readonly offsets = new Map<string, number>();
  private cacheSize = 0;
  private initial = UNKNOWN;

  constructor(private readonly nfa: Nfa) {
    const edges = nfa.states.flatMap(({ ranges }) => ranges.flatMap(([low, high]) => [low, high + 1]));
    this.boundaries = [...new Set([0, ...edges])].sort((left, right) => left - right);
    this.asciiColumns = Uint8Array.from({ length: 128 }, (_, code) => this.columnOf(code));
  }

  test(text: string, run: Run): boolean {
    if (text === '') return this.reachesMatch([this.nfa.first], true);
    run.work(text.length);
    if (this.initial === UNKNOWN) this.initial = this.rowFor([], true, run);
    let offset = this.initial;
    for (let index = 0; index < text.length && offset >= 0; index++) {
      let code = text.charCodeAt(index);
      if (code >= 128) code = text.codePointAt(index) as number;
      if (code > 0xffff) index++;
      const column = code < 128 ? (this.asciiColumns[code] as number) : this.columnOf(code);
      const next = this.table[offset + column] as number;
      offset = next === UNKNOWN ? this.explore(offset, column, run) : next;
    }
    if (offset < 0) return offset === MATCHED;
    const row = this.rowAt(offset);
    return (row.matchesAtEnd ??= this.reachesMatch(row.states, false));
  }

  private reachesMatch(states: readonly State[], atStart: boolean): boolean {
    const seen = new Set<State>();
    return states.some((state) => this.nfa.closure(state, atStart, true, seen).some(({ kind }) => kind === 'match'));
  }

  private columnOf(code: number): number {
    let [low, high] = [0, this.boundaries.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.boundaries[middle] as number) <= code) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  private rowAt(offset: number): Row {
    return this.rows[offset / this.boundaries.length] as Row;
  }

  private explore(offset: number, column: number, run: Run): number {
    const code = this.boundaries[column] as number;
    const moved = this.rowAt(offset).states.flatMap((state) => (accepts(state, code) ? state.next : []));
    if (this.cacheSize <= MAX_CACHE_SIZE) return (this.table[offset + column] = this.rowFor(moved, false, run));
    [this.table, this.rows, this.cacheSize, this.initial] = [[], [], 0, UNKNOWN];
    this.offsets.clear();
    return this.rowFor(moved, false, run);
  }

  /** A match may also begin at any position, so every row includes the first state. */
  private rowFor(moved: readonly State[], atStart: boolean, run: Run): number {
    const seen = new Set<State>();
    const states = [...moved, this.nfa.first].flatMap((state) => this.nfa.closure(state, atStart, false, seen));
    run.work((seen.size + 2) * STATE_WORK * 4);
    if (states.length === 0) return FAILED;
    if (states.some(({ kind }) => kind === 'match')) return MATCHED;

    const key = String.fromCharCode(...states.map(({ id }) => id).sort((left, right) => left - right));
    let offset = this.offsets.get(key);
    if (offset === undefined) {
      offset = this.table.length;
      this.offsets.set(key, offset);
      this.rows.push({ states });
      for (let column = 0; column < this.boundaries.length; column++) this.table.push(UNKNOWN);
      this.cacheSize += states.length + this.boundaries.length;
    }
    return offset;
  }
}
