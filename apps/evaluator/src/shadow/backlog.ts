import { setTimeout as sleep } from 'node:timers/promises';

/** Work may run this far ahead of its share, so that a quiet cluster's short bursts are judged whole. */
const BURST_MS = 50;
const MAX_JOBS = 1000;
/** One review of the largest size, or about `MAX_JOBS` Pods. */
const MAX_BYTES = 8 * 1024 * 1024;

/** It must not reject. What it does before `startClock` is not charged. */
type Job = (startClock: () => void) => Promise<void>;

/** Work that gives way to requests: one job at a time, within a share of the thread's time. */
export interface Backlog {
  hasRoom(bytes: number): boolean;
  /** The job starts in a later turn of the event loop, and so after the present answer is sent. */
  add(bytes: number, job: Job): void;
}

/** A clock that stands while the thread sleeps. What other work does while a job waits is charged to the job too. */
const busyMs = (): number => performance.now() - performance.nodeTiming.idleTime;

export function createBacklog(share: number): Backlog {
  const jobs: [bytes: number, job: Job][] = [];
  let bytesHeld = 0;
  /** When the work done so far will have been paid for. */
  let paidAt = 0;

  async function drain(): Promise<void> {
    for (let next = jobs[0]; next; next = jobs[0]) {
      await sleep(Math.max(0, paidAt - BURST_MS / share - performance.now()), undefined, { ref: false });
      let busyBefore = Infinity;
      await next[1](() => {
        paidAt = Math.max(paidAt, performance.now());
        busyBefore = busyMs();
      });
      paidAt += Math.max(0, busyMs() - busyBefore) / share;
      bytesHeld -= next[0];
      jobs.shift();
    }
  }

  return {
    hasRoom: (bytes) => jobs.length < MAX_JOBS && bytesHeld + bytes <= MAX_BYTES,
    add(bytes, job) {
      bytesHeld += bytes;
      if (jobs.push([bytes, job]) === 1) void drain();
    },
  };
}
