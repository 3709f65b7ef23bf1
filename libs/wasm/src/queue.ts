import { MIB } from './limits.ts';

export interface Queued {
  readonly policy: string;
  /** In characters of request text. */
  readonly size: number;
}

interface Line<Job> {
  jobs: Job[];
  size: number;
}

const MAX_SIZE = 128 * MIB;

/** The calls that wait for a thread, in one line for each policy. */
export class FairQueue<Job extends Queued> {
  length = 0;

  readonly #maxLength: number;
  /** No line is empty. The one that was served last is at the end. */
  readonly #lines = new Map<string, Line<Job>>();
  #size = 0;

  constructor(maxLength: number) {
    this.#maxLength = maxLength;
  }

  all(): Job[] {
    return [...this.#lines.values()].flatMap(({ jobs }) => jobs);
  }

  /** Gives the jobs that no longer fit: the newest of whichever policy has the most waiting, maybe this one. */
  add(job: Job, place: 'first' | 'last'): Job[] {
    const line = this.#lines.get(job.policy) ?? { jobs: [], size: 0 };
    if (place === 'last' && line.jobs.length >= this.#maxLength / 2) return [job];
    this.#lines.set(job.policy, line);
    if (place === 'first') line.jobs.unshift(job);
    else line.jobs.push(job);
    this.#count(line, job, 1);

    const surplus: Job[] = [];
    while (this.length > this.#maxLength || this.#size > MAX_SIZE) {
      const weight = ({ jobs, size }: Line<Job>): number => (this.#size > MAX_SIZE ? size : jobs.length);
      const longest = [...this.#lines.values()].reduce((a, b) => (weight(b) > weight(a) ? b : a), line);
      surplus.push(...longest.jobs.slice(-1));
      surplus.forEach((each) => this.remove(each));
    }
    return surplus;
  }

  /** The policy's other jobs then wait for every other policy's turn. */
  take(job: Job): void {
    this.remove(job);
    const line = this.#lines.get(job.policy);
    if (line && this.#lines.delete(job.policy)) this.#lines.set(job.policy, line);
  }

  remove(job: Job): void {
    const line = this.#lines.get(job.policy);
    const index = line?.jobs.indexOf(job) ?? -1;
    if (!line || index < 0) return;
    line.jobs.splice(index, 1);
    this.#count(line, job, -1);
    if (line.jobs.length === 0) this.#lines.delete(job.policy);
  }

  /** The oldest job of the policy with the lowest rank. Equals take turns, and a rank of Infinity has none. */
  next(rankOf: (policy: string) => number): Job | undefined {
    let best: Job | undefined;
    let lowest = Infinity;
    for (const [policy, { jobs }] of this.#lines) {
      const rank = rankOf(policy);
      if (rank < lowest) [best, lowest] = [jobs[0], rank];
      if (lowest === 0) break;
    }
    return best;
  }

  #count(line: Line<Job>, { size }: Job, sign: 1 | -1): void {
    this.length += sign;
    line.size += sign * size;
    this.#size += sign * size;
  }
}
