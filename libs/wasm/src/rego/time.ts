import { durationNanos } from '@usher/basics';
import type { Json } from '@usher/json';
import { asInteger, asString, type Builtin } from './operands.ts';

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

/** Nanoseconds since 1970. */
export function parseRfc3339(text: string): bigint {
  const [, local, fraction = '', zone] =
    /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  const ms = Date.parse(`${local}${zone}`);
  // Date.parse takes February 30 for a day in March.
  if (Number.isNaN(ms) || !new Date(`${local}Z`).toISOString().startsWith(String(local))) {
    throw new Error('the time is not in the form of RFC 3339');
  }
  return BigInt(ms) * 1_000_000n + BigInt(fraction.slice(0, 9).padEnd(9, '0'));
}

function parseDuration(text: string): bigint {
  const nanos = durationNanos(text);
  if (nanos === undefined) throw new Error('the duration is not valid');
  return nanos;
}

/** For `ns` or `[ns, zone]`: a Date whose UTC fields are the wall clock's in that zone. */
function wallClock(operand: Json | undefined): Date {
  const [time, zone] = Array.isArray(operand) ? operand : [operand];
  const ns = asInteger(time);
  const ms = Number((ns < 0n ? ns - 999_999n : ns) / 1_000_000n);
  if (!zone || zone === 'UTC') return new Date(ms);
  const timeZone = zone === 'Local' ? undefined : asString(zone);
  const offset = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }).format(ms);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(offset) ?? [];
  return new Date(ms + (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)));
}

export const TIME_BUILTINS: Record<string, Builtin> = {
  'time.parse_rfc3339_ns': (text) => parseRfc3339(asString(text)),
  'time.parse_duration_ns': (text) => parseDuration(asString(text)),
  'time.weekday': (time) => WEEKDAYS[wallClock(time).getUTCDay()] ?? null,
  'time.date'(time) {
    const date = wallClock(time);
    return [date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate()];
  },
  'time.clock'(time) {
    const date = wallClock(time);
    return [date.getUTCHours(), date.getUTCMinutes(), date.getUTCSeconds()];
  },
  'time.add_date'(time, years, months, days) {
    const date = wallClock(asInteger(time));
    const moved = new Date(date).setUTCFullYear(
      date.getUTCFullYear() + Number(asInteger(years)),
      date.getUTCMonth() + Number(asInteger(months)),
      date.getUTCDate() + Number(asInteger(days)),
    );
    return asInteger(time) + BigInt(moved - date.getTime()) * 1_000_000n;
  },
};
