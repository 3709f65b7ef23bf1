import { growth, type Figures } from './sums.ts';

/** Rates are reviews a second. All but the time are null where no evaluator reported, and latencies without reviews. */
export interface TrafficPoint {
  /** Seconds since 1970. */
  readonly time: number;
  readonly allowed: number | null;
  readonly denied: number | null;
  /** Answered with an HTTP error, and so with no verdict. */
  readonly refused: number | null;
  readonly meanMs: number | null;
  /** Estimated from the histogram's buckets. */
  readonly p99Ms: number | null;
}

/** Half an hour. */
const MAX_POINTS = 450;

const rounded = (value: number): number => Number(value.toPrecision(3));

/** Interpolates within a bucket, as Prometheus does. */
function percentile(figures: Figures, share: number): number {
  const wanted = (figures['+Inf'] ?? 0) * share;
  const bounds = Object.keys(figures).map(Number).filter(Number.isFinite);
  let [lower, below] = [0, 0];
  for (const bound of bounds.sort((a, b) => a - b)) {
    const within = figures[bound] ?? 0;
    if (within >= wanted) return lower + ((bound - lower) * (wanted - below)) / (within - below);
    [lower, below] = [bound, within];
  }
  return lower;
}

/** The fleet's verdicts and latency over time. */
export class Traffic {
  readonly points: TrafficPoint[] = [];
  /** Each member's figures at the last point, and its newest. */
  #then = new Map<string, { at: number; figures: Figures }>();
  #now = new Map<string, { at: number; figures: Figures }>();

  record(member: string, figures: Figures, at: number): void {
    this.#now.set(member, { at, figures });
  }

  /** A member counts from its second report in a row, since what it did before is spread over an unknown time. */
  addPoint(at: number): void {
    const rates: Figures = {};
    let isKnown = false;
    for (const [member, now] of this.#now) {
      const then = this.#then.get(member);
      if (!then || now.at <= then.at) continue;
      isKnown = true;
      for (const [name, added] of Object.entries(growth(then.figures, now.figures))) {
        rates[name] = (rates[name] ?? 0) + (added * 1000) / (now.at - then.at);
      }
    }
    [this.#then, this.#now] = [this.#now, new Map()];
    const rate = (name: string): number | null => (isKnown ? rounded(rates[name] ?? 0) : null);
    const all = rates['+Inf'];
    this.points.push({
      time: Math.round(at / 1000),
      ...{ allowed: rate('allowed'), denied: rate('denied'), refused: rate('refused') },
      meanMs: all ? rounded(((rates['seconds'] ?? 0) / all) * 1000) : null,
      p99Ms: all ? rounded(percentile(rates, 0.99) * 1000) : null,
    });
    if (this.points.length > MAX_POINTS) this.points.shift();
  }
}
