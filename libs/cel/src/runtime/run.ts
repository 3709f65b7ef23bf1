/** Upstream's limit for one evaluation. */
export const EXPRESSION_COST_LIMIT = 1_000_000;

/**
 * Upstream prices some calls at 1 whatever their size, such as `+` and `in` on `dyn` values, so cost alone bounds
 * neither time nor memory. Work counts what is really done, in units of a few nanoseconds or one byte allocated.
 * An evaluation is charged for its cost or its work, whichever is more. At this rate work decides only for an
 * expression that makes tens of millions of steps.
 */
const WORK_PER_COST = 32;

/** Keeps the charge for an ordinary evaluation exactly upstream's. */
const FREE_WORK = 100_000;

/** The work of allocating one list item, and of visiting or adding one map entry. */
export const ITEM_WORK = 8;
export const ENTRY_WORK = 32;

/** Ends an evaluation at once: no operator absorbs it. */
export class LimitExceeded {}

/**
 * The accounts of one evaluation. It pays for what it uses as if no earlier one had filled a cache, so that a verdict
 * near the limit is the same in every process.
 */
export class Run {
  /** How many have started. It moves on during a run that reads a lazy variable. */
  static started = 0;
  readonly serial = ++Run.started;
  cost = 0;
  private worked = -FREE_WORK;
  private obtained: Map<object, Map<string, unknown>> | undefined;

  constructor(private readonly limit: number) {}

  /** Calls `obtain`, which charges its work whether or not it finds a cached result, once for each key. */
  once<T>(obtain: (key: string, run: Run) => T, key: string): T {
    const results =
      (this.obtained ??= new Map<object, Map<string, unknown>>()).get(obtain) ?? new Map<string, unknown>();
    if (!results.has(key)) this.obtained.set(obtain, results.set(key, obtain(key, this)));
    return results.get(key) as T;
  }

  charge(cost: number): void {
    this.cost += cost;
    if (this.cost > this.limit) throw new LimitExceeded();
  }

  /** Call it before the work, so that nothing large is built first. */
  work(units: number): void {
    this.worked += units;
    if (this.worked >= (this.limit + 1) * WORK_PER_COST) throw new LimitExceeded();
  }

  /** One turn of a comprehension, and the cost run up since the last. */
  iterate(cost: number): void {
    this.charge(cost);
    this.work(4);
  }

  get total(): number {
    return Math.max(this.cost, Math.floor(this.worked / WORK_PER_COST));
  }
}

/** Upstream's price for reading `size` characters. It multiplies as Go does, so 30 characters cost 4. */
export function scanCost(size: number): number {
  return Math.ceil(size * 0.1);
}
