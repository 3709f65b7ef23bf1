import { availableParallelism } from 'node:os';
import { MIB } from './limits.ts';
import { Thread, type Done, type Work } from './thread.ts';

export interface PoolOptions {
  /** The bundled `guest.worker.js`. The default is the one beside this code. */
  workerUrl?: URL;
  /** The most threads. One policy gets all but one of them. */
  maxWorkers?: number;
  /** The most calls that wait for a thread. One policy gets half of them. */
  maxQueued?: number;
}

/** No guest answered, which is not the guest's fault. */
export class SandboxUnavailableError extends Error {
  readonly reason: 'overloaded' | 'timeout' | 'stopped';

  constructor(reason: SandboxUnavailableError['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

interface Job {
  policy: string;
  work: Work;
  size: number;
  expiry: NodeJS.Timeout;
  resolve(done: Done): void;
  reject(error: Error): void;
}

export const DEFAULT_MAX_QUEUED = 1024;

/** A thread that waits for the cluster, or loops, leaves its core to others, so even two cores get four. */
export const defaultMaxWorkers = (): number => Math.min(Math.max(availableParallelism(), 4), 16);

/** Counted in characters of request text. */
const MAX_QUEUED_SIZE = 128 * MIB;

/** A thread costs megabytes, so another starts only when the queue has not been empty for this long. */
const GROW_AFTER_MS = 10;

/** A call this long is looping or waiting, so its thread no longer counts as one that serves the queue. */
const STUCK_AFTER_MS = 50;

/** After this long without a queue, one spare thread ends. */
const SHRINK_AFTER_MS = 60_000;

/** Worker threads and the bounded queue before them. It has no thread until it is given work. */
export class Pool {
  readonly #workerUrl: URL;
  readonly #maxWorkers: number;
  readonly #maxQueued: number;
  readonly #threads = new Set<Thread>();
  readonly #queue = new Set<Job>();
  readonly #queuedByPolicy = new Tally();
  readonly #runningByPolicy = new Tally();
  #queuedSize = 0;
  #growing: NodeJS.Timeout | undefined;
  #shrinking: NodeJS.Timeout | undefined;

  constructor({ workerUrl, maxWorkers = defaultMaxWorkers(), maxQueued = DEFAULT_MAX_QUEUED }: PoolOptions) {
    this.#workerUrl = workerUrl ?? new URL('guest.worker.js', import.meta.url);
    this.#maxWorkers = maxWorkers;
    this.#maxQueued = maxQueued;
  }

  get workers(): number {
    return this.#threads.size;
  }

  get queued(): number {
    return this.#queue.size;
  }

  /** Rejects with a SandboxUnavailableError. A guest's failure is an answer. */
  run(policy: string, work: Work, timeoutMs: number): Promise<Done> {
    return new Promise((resolve, reject) => {
      const size = work.task.type === 'validate' ? work.task.request.length : 0;
      if (this.#isFull(policy, size)) throw new SandboxUnavailableError('overloaded', "the sandbox's queue is full");
      const expire = (): void => {
        this.#dequeue(job);
        reject(new SandboxUnavailableError('timeout', `no answer within ${Math.round(timeoutMs)} ms`));
      };
      const job: Job = { policy, work, size, resolve, reject, expiry: setTimeout(expire, timeoutMs) };
      this.#queue.add(job);
      this.#queuedByPolicy.add(policy, 1);
      this.#queuedSize += size;
      this.#dispatch();
    });
  }

  forget(digest: string): void {
    for (const thread of this.#threads) thread.forget(digest);
  }

  /** Ends every thread and refuses what waits. Later work starts threads anew. */
  stop(): void {
    this.#refuseQueued('the sandbox has stopped');
    for (const thread of [...this.#threads]) thread.stop('the sandbox has stopped');
    clearTimeout(this.#shrinking);
  }

  #isFull(policy: string, size: number): boolean {
    return (
      this.#queue.size >= this.#maxQueued ||
      this.#queuedByPolicy.get(policy) >= this.#maxQueued / 2 ||
      this.#queuedSize + size > MAX_QUEUED_SIZE
    );
  }

  #dequeue(job: Job): void {
    if (!this.#queue.delete(job)) return;
    this.#queuedByPolicy.add(job.policy, -1);
    this.#queuedSize -= job.size;
  }

  #refuseQueued(cause: string): void {
    for (const job of this.#queue) {
      this.#dequeue(job);
      clearTimeout(job.expiry);
      job.reject(new SandboxUnavailableError('stopped', cause));
    }
  }

  /** The oldest job of a policy that is below its share, so that one looping policy leaves room for the others. */
  #next(): Job | undefined {
    const share = Math.max(this.#maxWorkers - 1, 1);
    for (const job of this.#queue) if (this.#runningByPolicy.get(job.policy) < share) return job;
    return undefined;
  }

  #dispatch(): void {
    let job = this.#next();
    for (const thread of this.#threads) {
      if (!job || !thread.idle) continue;
      this.#start(job, thread);
      job = this.#next();
    }
    if (!job) {
      clearTimeout(this.#growing);
      this.#growing = undefined;
    } else if (this.#threads.size === 0) this.#grow();
    else this.#growing ??= setTimeout(() => this.#grow(), GROW_AFTER_MS);
  }

  #start(job: Job, thread: Thread): void {
    this.#dequeue(job);
    this.#runningByPolicy.add(job.policy, 1);
    thread.run(job.work, (done) => {
      this.#runningByPolicy.add(job.policy, -1);
      clearTimeout(job.expiry);
      job.resolve(done);
      this.#dispatch();
    });
  }

  #grow(): void {
    clearTimeout(this.#growing);
    this.#growing = undefined;
    if (!this.#next()) return;
    this.#postponeShrinking();
    const threads = [...this.#threads];
    if (threads.length >= this.#maxWorkers || threads.some(({ ready }) => !ready)) return;
    // More working threads than cores would only take turns, so this looks again later.
    if (threads.filter(({ busyMs }) => busyMs < STUCK_AFTER_MS).length >= availableParallelism())
      return this.#dispatch();
    const ended = (thread: Thread, cause: string): void => {
      this.#threads.delete(thread);
      // Starting another at once would fail in the same way, over and over.
      if (!thread.ready && this.#threads.size === 0) this.#refuseQueued(`no worker thread can start: ${cause}`);
    };
    this.#threads.add(new Thread(this.#workerUrl, { ready: () => this.#dispatch(), ended }));
  }

  #postponeShrinking(): void {
    clearTimeout(this.#shrinking);
    this.#shrinking = setTimeout(() => {
      if (this.#threads.size <= 1) return;
      [...this.#threads].findLast(({ idle }) => idle)?.stop('the thread was idle');
      this.#postponeShrinking();
    }, SHRINK_AFTER_MS).unref();
  }
}

/** Counts by name, and keeps no name whose count is zero. */
class Tally {
  readonly #counts = new Map<string, number>();

  get(name: string): number {
    return this.#counts.get(name) ?? 0;
  }

  add(name: string, change: number): void {
    const count = this.get(name) + change;
    if (count === 0) this.#counts.delete(name);
    else this.#counts.set(name, count);
  }
}
