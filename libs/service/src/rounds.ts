// Reviews that arrive together are all read, then parsed, then judged, then answered. Each step keeps its code in the
// processor's caches, and the caller is woken once for many answers. A lone review waits for nothing.
import { afterReading } from '@usher/basics';

type Task = () => void;

/** An answer waits for the judging of other reviews this long, and for the one that is then under way. */
const MAX_WAIT_MS = 10;

/** With more, the first would have left the caches again, and would outlive collections. */
const MAX_ROUND = 16;

export interface Rounds {
  /** `prepare` must be quick. */
  judge(task: Task, prepare?: Task): void;
  answer(task: Task): void;
}

/** A task must not throw. */
export function createRounds(now: () => number = () => performance.now()): Rounds {
  const unjudged: { task: Task; prepare: Task | undefined }[] = [];
  const unsent: Task[] = [];
  let isDue = false;

  function send(): void {
    for (const task of unsent.splice(0)) task();
  }

  function runRound(round: typeof unjudged): void {
    let sentAt = now();
    for (const { prepare } of round) prepare?.();
    for (const { task } of round) {
      task();
      if (now() - sentAt < MAX_WAIT_MS) continue;
      send();
      sentAt = now();
    }
    send();
  }

  function run(): void {
    do runRound(unjudged.splice(0, MAX_ROUND));
    while (unjudged.length + unsent.length > 0);
    isDue = false;
  }

  return {
    judge(task, prepare) {
      unjudged.push({ task, prepare });
      if (!isDue) afterReading(run);
      isDue = true;
    },
    answer(task) {
      if (isDue) unsent.push(task);
      else task();
    },
  };
}
