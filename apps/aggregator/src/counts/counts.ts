import { hasTrait, keyOf, type EvaluatorDetails, type Report } from '@usher/fleet';
import { hookRow, reviewFigures, REVIEWS_ROW, rowsOf } from './rows.ts';
import { Sums, type Figures } from './sums.ts';
import { Traffic, type TrafficPoint } from './traffic.ts';

/** What `GET /traffic` answers. */
export interface TrafficReport {
  /** Reviews since the evaluators started, with those of any that has left since. */
  readonly totals: Record<'allowed' | 'denied' | 'refused', number>;
  /** The oldest first. */
  readonly points: readonly TrafficPoint[];
}

/** What the evaluators have counted, summed. */
export class Counts {
  readonly #sums = new Sums();
  readonly #traffic = new Traffic();
  readonly #problems = new Map<string, [row: string, problem: string][]>();

  of(row: string): Readonly<Figures> {
    return this.#sums.get(row);
  }

  /** By row, why a policy does not run on some present evaluator. */
  problems(): ReadonlyMap<string, string> {
    return new Map([...this.#problems.values()].flat());
  }

  traffic(): TrafficReport {
    const { allowed = 0, denied = 0, refused = 0 } = this.#sums.get(REVIEWS_ROW);
    return { totals: { allowed, denied, refused }, points: this.#traffic.points };
  }

  record(report: Report): void {
    if (!hasTrait(report, 'holds-requests')) return;
    const member = keyOf(report);
    this.#traffic.record(member, reviewFigures(report), Date.now());
    if (report.isPartial) return;
    this.#sums.record(member, rowsOf(report));
    const { hooks = [] } = (report.details ?? {}) as Partial<EvaluatorDetails>;
    this.#problems.set(
      member,
      hooks.flatMap((hook) => (hook.problem ? [[hookRow(hook), hook.problem]] : [])),
    );
  }

  addPoint(): void {
    this.#traffic.addPoint(Date.now());
  }

  /** Everyone else has left or expired. */
  keep(members: ReadonlySet<string>): void {
    this.#sums.keep(members);
    for (const member of this.#problems.keys()) if (!members.has(member)) this.#problems.delete(member);
  }
}
