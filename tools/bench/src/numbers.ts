export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** Three digits, which is more than two runs agree on. */
export const figure = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export const count = (value: number): string => value.toLocaleString('en-US');

export const times = (ratio: number): string => `${figure(ratio)}×`;

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** Like `map`, but each call ends before the next begins, so that nothing measured shares the machine. */
export async function inTurn<T, R>(items: readonly T[], measure: (item: T) => R | Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const item of items) results.push(await measure(item));
  return results;
}

/** The result of `work`, and the time that it took. */
export async function timed<T>(work: () => Promise<T>): Promise<{ result: T; ms: number }> {
  const started = performance.now();
  const result = await work();
  return { result, ms: performance.now() - started };
}
