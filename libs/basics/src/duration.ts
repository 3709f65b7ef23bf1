/** Nanoseconds in each of Go's units. */
export const DURATION_UNITS: ReadonlyMap<string, number> = new Map([
  ['ns', 1],
  ['us', 1e3],
  ['\u00b5s', 1e3],
  ['\u03bcs', 1e3],
  ['ms', 1e6],
  ['s', 1e9],
  ['m', 6e10],
  ['h', 3.6e12],
]);

/** Go's `time.ParseDuration`: the nanoseconds of a text such as `-1m30.5s`, which must fit an int64. */
export function durationNanos(text: string, units = DURATION_UNITS): bigint | undefined {
  const body = text.replace(/^[+-]/, '');
  if (body === '0') return 0n;
  let nanos = 0n;
  for (const [part, whole = '', fraction = '', name = ''] of body.matchAll(/(\d*)(?:\.(\d*))?([^\d.]*)/g)) {
    if (part === '' && body !== '') break;
    const unit = units.get(name);
    if (unit === undefined || whole + fraction === '' || Number(whole) > 2 ** 63) return undefined;
    const digits = fraction.slice(0, 18);
    nanos += BigInt(whole) * BigInt(unit) + BigInt(Math.trunc(Number(digits) * (unit / 10 ** digits.length)));
  }
  if (text.startsWith('-')) nanos = -nanos;
  return BigInt.asIntN(64, nanos) === nanos ? nanos : undefined;
}

export function durationMs(text: string, units = DURATION_UNITS): number | undefined {
  const nanos = durationNanos(text, units);
  return nanos === undefined ? undefined : Number(nanos) / 1e6;
}
