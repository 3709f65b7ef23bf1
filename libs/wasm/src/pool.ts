import { availableParallelism } from 'node:os';
import { FairQueue, type Queued } from './queue.ts';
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
  readonly reason: 'overloaded' | 'timeout' | 'canceled' | 'stopped';

  constructor(reason: SandboxUnavailableError['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

interface Job extends Queued {
  readonly work: Work;
  /** It gives up its thread only once, so that a guest that is merely slow does finish. */
  hasYielded?: true;
  /** Only the first call of either counts. */
  resolve(done: Done): void;
  reject(error: Error): void;
}

export const DEFAULT_MAX_QUEUED = 1024;

/** A thread that waits for the cluster, or loops, leaves its core to others, so even two cores get four. */
const defaultMaxWorkers = (): number => Math.min(Math.max(availableParallelism(), 4), 16);

/** A thread costs megabytes, so another starts only when the queue has not been empty for this long. */
const GROW_AFTER_MS = 10;

/** A call this long is looping or waiting, so its thread no longer counts as one that serves the queue. */
const STUCK_AFTER_MS = 50;

/** A call this long marks its policy as slow, and gives up its thread if a quick policy can get no other. */
const SLOW_AFTER_MS = 250;

/** After this long without a queue, one spare thread ends. */
const SHRINK_AFTER_MS = 60_000;

const isSlow = ({ busyMs }: Thread): boolean => busyMs >= SLOW_AFTER_MS;

/** Worker threads and the bounded queue before them. It has no thread until it is given work. */
export class Pool {
  readonly #workerUrl: URL;
  readonly #maxWorkers: number;
  readonly #threads = new Set<Thread>();
  readonly #queue: FairQueue<Job>;
  readonly #running = new Map<Job, Thread>();
  /** Policies whose last call was slow and then had to be ended. */
  readonly #overran = new Set<string>();
  #growing: NodeJS.Timeout | undefined;
  #shrinking: NodeJS.Timeout | undefined;

  constructor({ workerUrl, maxWorkers = defaultMaxWorkers(), maxQueued = DEFAULT_MAX_QUEUED }: PoolOptions) {
    this.#workerUrl = workerUrl ?? new URL('guest.worker.js', import.meta.url);
    this.#maxWorkers = maxWorkers;
    this.#queue = new FairQueue(maxQueued);
  }

  get workers(): number {
    return this.#threads.size;
  }

  get queued(): number {
    return this.#queue.length;
  }

  /** Rejects with a SandboxUnavailableError. A guest's failure is an answer. */
  run(policy: string, work: Work, timeoutMs: number, signal?: AbortSignal): Promise<Done> {
    const expiresAt = performance.now() + timeoutMs;
    const size = work.task.type === 'validate' ? work.task.request.length : 0;
    let job: Job;
    const expiry = setTimeout(
      () => this.#abandon(job, 'timeout', `no answer within ${Math.round(timeoutMs)} ms`),
      timeoutMs,
    );
    // A caller with the same timeout gives up a moment sooner, and that still counts as a timeout.
    const cancel = (): void => {
      if (expiresAt - performance.now() > STUCK_AFTER_MS) this.#abandon(job, 'canceled', 'the call was canceled');
    };
    return new Promise<Done>((resolve, reject) => {
      job = { policy, work, size, resolve, reject };
      if (signal?.aborted) return cancel();
      signal?.addEventListener('abort', cancel);
      this.#enqueue(job, 'last');
      this.#dispatch();
    }).finally(() => {
      clearTimeout(expiry);
      signal?.removeEventListener('abort', cancel);
    });
  }

  forget(digest: string): void {
    for (const thread of this.#threads) thread.forget(digest);
  }

  /** Ends every thread and refuses what waits. Later work starts threads anew. */
  stop(): void {
    this.#refuseQueued('the sandbox has stopped');
    for (const thread of [...this.#threads]) thread.stop('the sandbox has stopped');
    this.#overran.clear();
    clearTimeout(this.#shrinking);
  }

  #enqueue(job: Job, place: 'first' | 'last'): void {
    for (const { reject } of this.#queue.add(job, place)) {
      reject(new SandboxUnavailableError('overloaded', "the sandbox's queue is full"));
    }
  }

  /** A new thread costs more than most calls, so a guest that nobody waits for gets a moment to finish. */
  #abandon(job: Job, reason: 'timeout' | 'canceled', message: string): void {
    job.reject(new SandboxUnavailableError(reason, message));
    this.#queue.remove(job);
    job.hasYielded = true;
    if (!this.#running.has(job)) return;
    setTimeout(() => this.#running.get(job)?.stop(message), STUCK_AFTER_MS).unref();
  }

  #refuseQueued(cause: string): void {
    for (const job of this.#queue.all()) {
      this.#queue.remove(job);
      job.reject(new SandboxUnavailableError('stopped', cause));
    }
  }

  /** The policy with the fewest threads goes next. One policy, and all slow ones together, leave a thread to others. */
  #next(): Job | undefined {
    if (this.#queue.length === 0) return undefined;
    const share = Math.max(this.#maxWorkers - 1, 1);
    const running = [...this.#running].map(([{ policy }, thread]) => ({ policy, slow: isSlow(thread) }));
    const isSlowPolicy = (policy: string): boolean =>
      this.#overran.has(policy) || running.some((each) => each.slow && each.policy === policy);
    const slowHaveTheirShare = running.filter(({ policy }) => isSlowPolicy(policy)).length >= share;
    return this.#queue.next((policy) => {
      const threads = running.filter((each) => each.policy === policy).length;
      return threads >= share || (slowHaveTheirShare && isSlowPolicy(policy)) ? Infinity : threads;
    });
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
    const since = performance.now();
    this.#queue.take(job);
    this.#running.set(job, thread);
    thread.run(job.work, (done) => {
      if (this.#threads.has(thread)) this.#overran.delete(job.policy);
      else if (performance.now() - since >= SLOW_AFTER_MS) this.#overran.add(job.policy);
      if (this.#running.delete(job)) job.resolve(done);
      this.#dispatch();
    });
  }

  /** A call changes nothing outside its guest, so it can begin again. The youngest loses the least. */
  #preempt(): void {
    const candidates = [...this.#running].filter(
      ([{ hasYielded, work }]) => !hasYielded && work.task.type === 'validate',
    );
    const youngest = candidates.at(-1);
    if (!youngest || ![...this.#threads].every(isSlow)) return this.#dispatch();
    const [job, thread] = youngest;
    job.hasYielded = true;
    this.#running.delete(job);
    this.#enqueue(job, 'first');
    thread.stop('another policy needs the thread');
  }

  #grow(): void {
    clearTimeout(this.#growing);
    this.#growing = undefined;
    if (!this.#next()) return;
    this.#postponeShrinking();
    const threads = [...this.#threads];
    if (threads.some(({ ready }) => !ready)) return;
    if (threads.length >= this.#maxWorkers) return this.#preempt();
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
