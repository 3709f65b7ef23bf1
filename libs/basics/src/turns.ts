/** One line for the whole thread, since the thread is what they share. */
const waiting: (() => void)[] = [];

function letOneGo(): void {
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(letOneGo);
}

/**
 * Long work waits here between its slices. Only one slice runs before the thread looks at its sockets again, so
 * short work waits for one slice however many long ones there are. `setImmediate` alone would run one of each.
 */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) setImmediate(letOneGo);
  });
}
