import { DURATION_UNITS, durationNanos } from '@usher/basics';
import { fail } from '../errors.ts';
import { spend } from '../meter.ts';
import { fromBigInt, type RegoNumber } from '../values/numbers.ts';
import { ARRAY, either, NUMBER, STRING } from '../values/types.ts';
import { isArray, type Value } from '../values/value.ts';
import { asInt, asInteger, asString, builtin, type Library } from './builtin.ts';
import { formatTime, parseTime, RFC3339_NANO, WEEKDAYS, type LocalTime } from './time-layout.ts';

/** Nanoseconds, or `[nanoseconds, zone]`. */
const TIME = either(NUMBER, ARRAY);

const DAY_NANOS = 86_400e9;
const UNITS = new Map([...DURATION_UNITS, ['d', DAY_NANOS], ['w', 7 * DAY_NANOS], ['y', 365 * DAY_NANOS]]);

function inRange(nanos: bigint): bigint {
  return BigInt.asIntN(64, nanos) === nanos ? nanos : fail('time outside of valid range');
}

function zoneText(ms: number, timeZone: string, timeZoneName: 'longOffset' | 'short'): string {
  spend(50_000);
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName }).format(ms).split(' ').at(-1) as string;
  } catch {
    return fail('the time zone is unknown');
  }
}

/** `Local` is UTC, as in Gatekeeper's image, so that a verdict does not depend on the machine. */
function localTime(operand: Value): LocalTime {
  spend(200);
  const [time, given = ''] = isArray(operand) ? operand : [operand];
  const [ns, zone] = [inRange(asInteger(time)), asString(given)];
  const ms = Number((ns < 0n ? ns - 999_999n : ns) / 1_000_000n);
  const nanos = Number(((ns % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n);
  if (['', 'UTC', 'Local'].includes(zone)) return { date: new Date(ms), nanos, offsetSeconds: 0, zoneName: 'UTC' };
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(zoneText(ms, zone, 'longOffset')) ?? [];
  const offsetSeconds = (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  return {
    date: new Date(ms + offsetSeconds * 1000),
    nanos,
    offsetSeconds,
    get zoneName() {
      return zoneText(ms, zone, 'short').replace(/^GMT[+-].*/, '');
    },
  };
}

/** From the year down to the second. */
function fieldsOf(date: Date): number[] {
  return [
    date.getUTCFullYear(),
    date.getUTCMonth() + 1,
    date.getUTCDate(),
    date.getUTCHours(),
    date.getUTCMinutes(),
    date.getUTCSeconds(),
  ];
}

/** In the first time's zone. */
function difference(one: Value, other: Value): number[] {
  const inFirstZone = [isArray(other) ? (other[0] ?? null) : other, (isArray(one) && one[1]) || ''];
  const [from, to] = [localTime(one).date, localTime(inFirstZone).date]
    .sort((a, b) => a.getTime() - b.getTime())
    .map(fieldsOf) as [number[], number[]];
  const daysInMonth = new Date(Date.UTC(from[0] as number, from[1], 0)).getUTCDate();
  let borrowed = 0;
  const parts = [60, 60, 24, daysInMonth, 12, 0].map((size, step) => {
    const part = (to[5 - step] as number) - (from[5 - step] as number) - borrowed;
    borrowed = Number(part < 0);
    return part + borrowed * size;
  });
  return parts.reverse();
}

function addDate(time: RegoNumber, years: RegoNumber, months: RegoNumber, days: RegoNumber): RegoNumber {
  const { date } = localTime(time);
  const moved = new Date(date).setUTCFullYear(
    date.getUTCFullYear() + asInt(years),
    date.getUTCMonth() + asInt(months),
    date.getUTCDate() + asInt(days),
  );
  if (Number.isNaN(moved)) fail('time outside of valid range');
  return fromBigInt(inRange(asInteger(time) + BigInt(moved - date.getTime()) * 1_000_000n));
}

export const TIMES: Library = {
  'time.now_ns': builtin([], NUMBER, function () {
    return fromBigInt(this.now());
  }),
  'time.parse_ns': builtin([STRING, STRING], NUMBER, (layout, text) => fromBigInt(inRange(parseTime(layout, text)))),
  'time.parse_rfc3339_ns': builtin([STRING], NUMBER, (text) => fromBigInt(inRange(parseTime('RFC3339', text)))),
  'time.parse_duration_ns': builtin(
    [STRING],
    NUMBER,
    (text) => (spend(text.length * 100), fromBigInt(durationNanos(text, UNITS) ?? fail('the duration is not valid'))),
  ),
  'time.format': builtin([TIME], STRING, (time) =>
    formatTime(asString((isArray(time) ? time[2] : undefined) ?? '') || RFC3339_NANO, localTime(time)),
  ),
  'time.date': builtin([TIME], ARRAY, (time) => fieldsOf(localTime(time).date).slice(0, 3)),
  'time.clock': builtin([TIME], ARRAY, (time) => fieldsOf(localTime(time).date).slice(3)),
  'time.weekday': builtin([TIME], STRING, (time) => WEEKDAYS[localTime(time).date.getUTCDay()]),
  'time.add_date': builtin([NUMBER, NUMBER, NUMBER, NUMBER], NUMBER, addDate),
  'time.diff': builtin([TIME, TIME], ARRAY, difference),
};
