export type Figures = Record<string, number>;

/** A member that is only cut off comes back with its counts, which must not then be added again. */
const REMEMBERED_DEPARTURES = 32;

/** Past this many rows, those that no member still reports are forgotten. */
const MAX_ROWS = 50_000;

/** Rows of counters, summed over the members by what each adds. So a sum never falls, whoever drifts or leaves. */
export class Sums {
  readonly #totals = new Map<string, Figures>();
  readonly #last = new Map<string, ReadonlyMap<string, Figures>>();

  get(row: string): Readonly<Figures> {
    return this.#totals.get(row) ?? {};
  }

  /** Takes all that a member has counted since it started. */
  record(member: string, rows: ReadonlyMap<string, Figures>): void {
    const before = this.#last.get(member);
    this.#last.delete(member);
    this.#last.set(member, rows);
    for (const [row, figures] of rows) {
      const total = this.#totals.get(row) ?? {};
      this.#totals.set(row, total);
      for (const [name, added] of Object.entries(growth(before?.get(row), figures))) {
        total[name] = (total[name] ?? 0) + added;
      }
    }
  }

  /** Everyone else has left or expired. */
  keep(members: ReadonlySet<string>): void {
    const departed = [...this.#last.keys()].filter((member) => !members.has(member));
    for (const member of departed.slice(0, -REMEMBERED_DEPARTURES)) this.#last.delete(member);
    if (this.#totals.size <= MAX_ROWS) return;
    const reports = [...this.#last.values()];
    for (const row of this.#totals.keys()) if (!reports.some((rows) => rows.has(row))) this.#totals.delete(row);
  }
}

/** If any counter has fallen, the row has started again from nothing. */
export function growth(before: Figures | undefined, now: Figures): Figures {
  const entries = Object.entries(now).filter(([, value]) => Number.isFinite(value));
  const base = entries.some(([name, value]) => value < (before?.[name] ?? 0)) ? undefined : before;
  return Object.fromEntries(entries.map(([name, value]) => [name, value - (base?.[name] ?? 0)]));
}
