import { MessageChannel, Worker, type MessagePort } from 'node:worker_threads';
import { messageOf } from '@usher/basics';
import type { CompiledModule } from './module/compile.ts';
import type { ClusterQuestion, ClusterReply, FromWorker, Task, ToWorker, WorkerSetup } from './protocol.ts';

export interface Work {
  digest: string;
  compiled: CompiledModule;
  task: Task;
  /** How long the guest may run. */
  seconds: number;
  askCluster(question: ClusterQuestion): Promise<string>;
}

export type Done = Omit<Extract<FromWorker, { type: 'done' }>, 'type'>;

export interface ThreadEvents {
  ready(thread: Thread): void;
  /** Called once, whatever ended the thread. */
  ended(thread: Thread, cause: string): void;
}

/** A guest's own memory is not on this heap, which holds only its parsed answer and a cluster's reply. */
const HEAP_LIMITS = { maxOldGenerationSizeMb: 512, maxYoungGenerationSizeMb: 8 };

/** The main thread's side of one worker. */
export class Thread {
  ready = false;
  readonly #worker: Worker;
  readonly #events: ThreadEvents;
  readonly #replies: MessagePort;
  readonly #replied = new Int32Array(new SharedArrayBuffer(4));
  readonly #known = new Set<string>();
  #running: { work: Work; since: number; deadline: NodeJS.Timeout; finish(done: Done): void } | undefined;
  #ended = false;

  constructor(url: URL, events: ThreadEvents) {
    const { port1, port2 } = new MessageChannel();
    const workerData: WorkerSetup = { replies: port2, replied: this.#replied };
    this.#replies = port1;
    this.#events = events;
    this.#worker = new Worker(url, { workerData, transferList: [port2], resourceLimits: HEAP_LIMITS, execArgv: [] })
      .on('message', (message: FromWorker) => this.#receive(message))
      .on('messageerror', (error) => this.stop(`the guest's answer cannot be read: ${error.message}`))
      .on('error', (error) => this.stop(`the guest's thread failed: ${messageOf(error)}`))
      .on('exit', () => this.stop("the guest's thread ended"));
    // While there is work, its timers keep the process alive.
    this.#worker.unref();
  }

  get idle(): boolean {
    return this.ready && !this.#running;
  }

  /** How long its present call has taken. */
  get busyMs(): number {
    return this.#running ? performance.now() - this.#running.since : 0;
  }

  run(work: Work, finish: (done: Done) => void): void {
    const { digest, compiled, task, seconds } = work;
    // An answer may be waiting behind a busy main thread, so the port gets one more turn after the timer.
    const expire = (): void => {
      if (this.#running?.work === work) this.stop(`the guest ran past its deadline of ${seconds} s`);
    };
    const deadline = setTimeout(() => setImmediate(expire), seconds * 1000);
    this.#running = { work, finish, since: performance.now(), deadline };
    this.#send({ type: 'run', digest, task, compiled: this.#known.has(digest) ? undefined : compiled });
    this.#known.add(digest);
  }

  forget(digest: string): void {
    if (this.#known.delete(digest)) this.#send({ type: 'forget', digest });
  }

  /** A running guest fails with `cause`. */
  stop(cause: string): void {
    if (this.#ended) return;
    this.#ended = true;
    void this.#worker.terminate();
    this.#replies.close();
    this.#events.ended(this, cause);
    this.#finish({ answer: { fault: cause, doubt: cause }, logs: [] });
  }

  #send(message: ToWorker): void {
    this.#worker.postMessage(message);
  }

  #receive(message: FromWorker): void {
    if (this.#ended) return;
    if (message.type === 'done') this.#finish(message);
    else if (message.type === 'ask') void this.#answer(message.question);
    else {
      this.ready = true;
      this.#events.ready(this);
    }
  }

  #finish(done: Done): void {
    const running = this.#running;
    this.#running = undefined;
    clearTimeout(running?.deadline);
    running?.finish(done);
  }

  async #answer(question: ClusterQuestion): Promise<void> {
    const reply: ClusterReply | undefined = await this.#running?.work.askCluster(question).then(
      (json) => ({ json }),
      (error: unknown) => ({ error: messageOf(error) }),
    );
    if (this.#ended) return;
    this.#replies.postMessage(reply);
    Atomics.store(this.#replied, 0, 1);
    Atomics.notify(this.#replied, 0);
  }
}
