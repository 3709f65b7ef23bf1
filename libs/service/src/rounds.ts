// Reviews that arrive together are all read, then all judged, then all answered. Each of the three keeps its code in
// the processor's caches, and the caller is woken once for many answers. A lone review waits for nothing.
import { afterReading } from '@usher/basics';

type Task = () => void;

/** An answer waits for the judging of other reviews this long, and for the one that is then under way. */
const MAX_WAIT_MS = 4;

export interface Rounds {
  judge(task: Task): void;
  answer(task: Task): void;
}

/** A task must not throw. */
export function createRounds(now: () => number = () => performance.now()): Rounds {
  const unjudged: Task[] = [];
  const unsent: Task[] = [];
  let isDue = false;

  function send(): void {
    for (const task of unsent.splice(0)) task();
  }

  function run(): void {
    let sentAt = now();
    for (const task of unjudged.splice(0)) {
      task();
      if (now() - sentAt < MAX_WAIT_MS) continue;
      send();
      sentAt = now();
    }
    isDue = false;
    send();
  }

  return {
    judge(task) {
      unjudged.push(task);
      if (!isDue) afterReading(run);
      isDue = true;
    },
    answer(task) {
      if (isDue) unsent.push(task);
      else task();
    },
  };
}
