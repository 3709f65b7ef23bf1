import { Run } from '../runtime/run.ts';
import { accepts, STATE_WORK, type Nfa, type State } from './nfa.ts';

/** What a cell of the table holds when it is not the offset of a row. */
const UNKNOWN = -1;
const MATCHED = -2;
const FAILED = -3;

/** Table cells and remembered NFA states. Past this the cache starts again, which bounds its memory to twice as much. */
const MAX_CACHE_SIZE = 50_000;

interface Row {
  readonly states: readonly State[];
  matchesAtEnd?: boolean;
  /** The last turn that came here. */
  turn: number;
}

/**
 * Tells whether a pattern occurs in a text, by one table look-up per character. Rows are built as texts need them.
 * A turn is a stretch of one evaluation with no other in between. It pays for each cell that it uses as if it had to
 * build it, so the charge does not depend on what earlier ones left behind.
 */
export class Dfa {
  /** The code points at which a column starts. The pattern cannot tell those within one column apart. */
  private readonly boundaries: readonly number[];
  private readonly asciiColumns: Uint8Array;
  /** Cell 0 leads to the first row. */
  private table = [UNKNOWN];
  /** For each cell, the work of building it and the last turn that paid that. */
  private prices = [0];
  private paidIn = [0];
  private rows: Row[] = [];
  private readonly offsets = new Map<string, number>();
  private cacheSize = 0;
  private turn = 0;
  /** How much of the cache this turn would have built. */
  private turnSize = 0;
  private payer = 0;
  private runsStarted = 0;

  constructor(private readonly nfa: Nfa) {
    const edges = nfa.states.flatMap(({ ranges }) => ranges.flatMap(([low, high]) => [low, high + 1]));
    this.boundaries = [...new Set([0, ...edges])].sort((left, right) => left - right);
    this.asciiColumns = Uint8Array.from({ length: 128 }, (_, code) => this.columnOf(code));
  }

  test(text: string, run: Run): boolean {
    if (text === '') return this.reachesMatch([this.nfa.first], true);
    run.work(text.length);
    if (this.payer !== run.serial || this.runsStarted !== Run.started) {
      this.payer = run.serial;
      this.runsStarted = Run.started;
      this.startTurn();
    }
    let offset = this.paidIn[0] === this.turn ? (this.table[0] as number) : this.follow(0, run);
    for (let index = 0; index < text.length && offset >= 0; index++) {
      let code = text.charCodeAt(index);
      if (code >= 128) code = text.codePointAt(index) as number;
      if (code > 0xffff) index++;
      const cell = offset + (code < 128 ? (this.asciiColumns[code] as number) : this.columnOf(code));
      offset = this.paidIn[cell] === this.turn ? (this.table[cell] as number) : this.follow(cell, run);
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

  private rowAt(cell: number): Row {
    return this.rows[Math.floor((cell - 1) / this.boundaries.length)] as Row;
  }

  private startTurn(): void {
    this.turn++;
    this.turnSize = 0;
    if (this.cacheSize <= MAX_CACHE_SIZE) return;
    [this.table, this.prices, this.paidIn, this.rows, this.cacheSize] = [[UNKNOWN], [0], [0], [], 0];
    this.offsets.clear();
  }

  /** The first use of a cell in this turn. */
  private follow(cell: number, run: Run): number {
    if (this.table[cell] === UNKNOWN) this.build(cell);
    run.work(this.prices[cell] as number);
    this.paidIn[cell] = this.turn;
    const offset = this.table[cell] as number;
    const row = offset < 0 ? undefined : this.rowAt(offset);
    if (!row || row.turn === this.turn) return offset;
    row.turn = this.turn;
    this.turnSize += row.states.length + this.boundaries.length;
    if (this.turnSize <= MAX_CACHE_SIZE) return offset;
    this.startTurn();
    return this.offsetOf(row.states);
  }

  /** A match may also begin at any position, so every row includes the first state. */
  private build(cell: number): void {
    const code = this.boundaries[(cell - 1) % this.boundaries.length] as number;
    const from = cell === 0 ? [] : this.rowAt(cell).states;
    const moved = from.flatMap((state) => (accepts(state, code) ? state.next : []));
    const seen = new Set<State>();
    const states = [...moved, this.nfa.first].flatMap((state) => this.nfa.closure(state, cell === 0, false, seen));
    this.prices[cell] = (seen.size + 2) * STATE_WORK * 4;
    const isMatch = states.some(({ kind }) => kind === 'match');
    this.table[cell] = states.length === 0 ? FAILED : isMatch ? MATCHED : this.offsetOf(states);
  }

  private offsetOf(states: readonly State[]): number {
    const key = String.fromCharCode(...states.map(({ id }) => id).sort((left, right) => left - right));
    let offset = this.offsets.get(key);
    if (offset === undefined) {
      offset = this.table.length;
      this.offsets.set(key, offset);
      this.rows.push({ states, turn: 0 });
      for (let column = 0; column < this.boundaries.length; column++) {
        this.table.push(UNKNOWN);
        this.prices.push(0);
        this.paidIn.push(0);
      }
      this.cacheSize += states.length + this.boundaries.length;
    }
    return offset;
  }
}
