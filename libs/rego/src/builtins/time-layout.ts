// Go's layouts, which show how the time Mon Jan 2 15:04:05 -0700 2006 would be written.
import { fail } from '../errors.ts';
import { spend } from '../meter.ts';

export const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

export const RFC3339_NANO = '2006-01-02T15:04:05.999999999Z07:00';
const NAMED_LAYOUTS = new Map(
  Object.entries({
    ANSIC: 'Mon Jan _2 15:04:05 2006',
    UnixDate: 'Mon Jan _2 15:04:05 MST 2006',
    RubyDate: 'Mon Jan 02 15:04:05 -0700 2006',
    RFC822: '02 Jan 06 15:04 MST',
    RFC822Z: '02 Jan 06 15:04 -0700',
    RFC850: 'Monday, 02-Jan-06 15:04:05 MST',
    RFC1123: 'Mon, 02 Jan 2006 15:04:05 MST',
    RFC1123Z: 'Mon, 02 Jan 2006 15:04:05 -0700',
    RFC3339: '2006-01-02T15:04:05Z07:00',
    RFC3339Nano: RFC3339_NANO,
  }),
);

const ELEMENT =
  /(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|002|0[1-6]|15|2006|_2(?!006)|[1-5]|PM|pm|[-Z]07(?::00:00|0000|:00|00)?|[.,](?:0+|9+)(?!\d))/;

/** A time as a wall clock shows it. */
export interface LocalTime {
  /** Its UTC fields are the wall clock's. */
  date: Date;
  nanos: number;
  offsetSeconds: number;
  zoneName: string;
}

/** Literal text and elements in turn. */
function partsOf(layout: string): string[] {
  spend(1000 + layout.length * 100);
  return (NAMED_LAYOUTS.get(layout) ?? layout).split(ELEMENT);
}

type Field = 'year' | 'month' | 'day' | 'hour' | 'hour12' | 'minute' | 'second' | 'yearDay';

/** Each numeric element's field, and its least and most digits. */
const NUMERIC = new Map<string, [Field, number, number]>([
  ['2006', ['year', 4, 4]],
  ['06', ['year', 2, 2]],
  ['1', ['month', 1, 2]],
  ['01', ['month', 2, 2]],
  ['2', ['day', 1, 2]],
  ['_2', ['day', 1, 2]],
  ['02', ['day', 2, 2]],
  ['002', ['yearDay', 3, 3]],
  ['15', ['hour', 1, 2]],
  ['3', ['hour12', 1, 2]],
  ['03', ['hour12', 2, 2]],
  ['4', ['minute', 1, 2]],
  ['04', ['minute', 2, 2]],
  ['5', ['second', 1, 2]],
  ['05', ['second', 2, 2]],
]);

function namesFor(element: string): string[] | undefined {
  const names = element.startsWith('Jan') ? MONTHS : element.startsWith('Mon') ? WEEKDAYS : undefined;
  return element.length === 3 ? names?.map((name) => name.slice(0, 3)) : names;
}

function formatOffset(element: string, seconds: number): string {
  if (element.startsWith('Z') && seconds === 0) return 'Z';
  const parts = new Date(Math.abs(seconds) * 1000).toISOString().slice(11, 19).split(':');
  let next = 0;
  return (seconds < 0 ? '-' : '+') + element.slice(1).replace(/\d\d/g, () => parts[next++] as string);
}

function formatElement(element: string, { date, nanos, offsetSeconds, zoneName }: LocalTime): string {
  const [year, hour] = [date.getUTCFullYear(), date.getUTCHours()];
  const [field, least = 0] = NUMERIC.get(element) ?? [];
  if (field) {
    const value = {
      year: element === '06' ? year % 100 : year,
      month: date.getUTCMonth() + 1,
      day: date.getUTCDate(),
      hour,
      hour12: hour % 12 || 12,
      minute: date.getUTCMinutes(),
      second: date.getUTCSeconds(),
      yearDay: Math.floor((date.getTime() - Date.UTC(year, 0)) / 86_400_000) + 1,
    }[field];
    return element === '_2' ? String(value).padStart(2) : String(value).padStart(element === '15' ? 2 : least, '0');
  }
  const names = namesFor(element);
  if (names) return names[element.startsWith('J') ? date.getUTCMonth() : date.getUTCDay()] as string;
  if (element === 'MST') return zoneName || formatOffset(offsetSeconds % 3600 === 0 ? '-07' : '-0700', offsetSeconds);
  if (element === 'PM' || element === 'pm') return hour >= 12 ? element : element === 'PM' ? 'AM' : 'am';
  if (/^[-Z]/.test(element)) return formatOffset(element, offsetSeconds);
  const fraction =
    element.charAt(0) +
    String(nanos)
      .padStart(9, '0')
      .slice(0, element.length - 1);
  return element.endsWith('9') ? fraction.replace(/[.,]?0*$/, '') : fraction;
}

export function formatTime(layout: string, time: LocalTime): string {
  return partsOf(layout)
    .map((part, index) => (index % 2 === 0 ? part : formatElement(part, time)))
    .join('');
}

/** Nanoseconds since 1970. As in Go, a zone's abbreviation stands for UTC. */
export function parseTime(layout: string, text: string): bigint {
  const refuse = (): never => fail('the time does not fit its layout');
  const fields: Partial<Record<Field, number>> = {};
  let [rest, nanos, offsetSeconds, half] = [text, 0, 0, ''];
  const take = (pattern: RegExp): string => {
    const [found] = pattern.exec(rest) ?? refuse();
    rest = rest.slice(found.length);
    return found;
  };
  const takeFraction = (pattern = /^(?:[.,]\d+)?/): number =>
    (nanos = Number(take(pattern).slice(1, 10).padEnd(9, '0')));

  partsOf(layout).forEach((part, index, parts) => {
    const [field, least, most] = NUMERIC.get(part) ?? [];
    const names = namesFor(part);
    if (index % 2 === 0) {
      for (const word of part.split(/( +)/)) {
        if (word.startsWith(' ')) take(/^ +|^$/);
        else rest = rest.startsWith(word) ? rest.slice(word.length) : refuse();
      }
    } else if (field) {
      if (part === '_2') take(/^ ?/);
      const digits = /^\d*/.exec(rest.slice(0, most))?.[0] ?? '';
      if (digits.length < (least as number)) refuse();
      rest = rest.slice(digits.length);
      fields[field] = Number(digits) + (part !== '06' ? 0 : Number(digits) < 69 ? 2000 : 1900);
      if (field === 'second' && !/^[.,]/.test(parts[index + 2] ?? '')) takeFraction();
    } else if (names) {
      const found = names.findIndex((name) => rest.slice(0, name.length).toLowerCase() === name.toLowerCase());
      rest = rest.slice((names[found] ?? refuse()).length);
      if (part.startsWith('J')) fields.month = found + 1;
    } else if (part === 'MST') take(/^(?:[A-Z]{3,5}|[+-]\d+)/);
    else if (part === 'PM' || part === 'pm') half = take(part === 'PM' ? /^[AP]M/ : /^[ap]m/).toUpperCase();
    else if (part.startsWith('Z') && rest.startsWith('Z')) take(/^Z/);
    else if (/^[-Z]/.test(part)) {
      const offset = take(/^[+-][\d:]*/);
      const [hours = 0, minutes = 0, seconds = 0] = offset.match(/\d\d/g)?.map(Number) ?? [];
      if (offset.slice(1).replace(/\d/g, '0') !== part.slice(1).replace('7', '0') || hours > 24 || minutes > 60)
        refuse();
      offsetSeconds = (offset.startsWith('-') ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    } else if (part.endsWith('9')) takeFraction();
    else if (/^[.,]\d*/.exec(rest)?.[0].length === part.length) takeFraction();
    else refuse();
  });

  const { year = 0, month = 1, day = 1, yearDay, hour12 = 0, minute = 0, second = 0 } = fields;
  const stated = fields.hour ?? hour12;
  const hour = half === 'PM' && stated < 12 ? stated + 12 : half === 'AM' && stated === 12 ? 0 : stated;
  const date = new Date(0);
  date.setUTCFullYear(year, yearDay ? 0 : month - 1, yearDay ?? day);
  const exists = date.getUTCFullYear() === year && (yearDay !== undefined || date.getUTCMonth() === month - 1);
  if (rest !== '' || !exists || hour > 23 || hour12 > 12 || minute > 59 || second > 59) refuse();
  return BigInt(date.setUTCHours(hour, minute, second - offsetSeconds)) * 1_000_000n + BigInt(nanos);
}
