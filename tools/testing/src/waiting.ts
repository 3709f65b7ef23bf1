import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | undefined | null | 0 | '';

/** Polls until `probe` gives something truthy, and returns that. A probe that throws is tried again. */
export async function until<T>(probe: () => T | Falsy | Promise<T | Falsy>, timeoutMs = 30_000): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  let cause: unknown;
  for (let pause = 5; Date.now() < deadline; pause = Math.min(pause * 1.5, 100)) {
    try {
      const result = await probe();
      if (result) return result;
      cause = undefined;
    } catch (error) {
      cause = error;
    }
    await sleep(pause);
  }
  throw new Error(`not true within ${timeoutMs} ms: ${String(probe)}`, { cause });
}
