import { goQuote } from '../runtime/go-text.ts';
import type { Run } from '../runtime/run.ts';
import { SECOND, type Duration, type Timestamp } from '../runtime/time.ts';
import { types } from '../types.ts';
import { CelError, int, type Result } from '../values.ts';
import { method, type Overload } from './overload.ts';

const zones = new Map<string, Intl.DateTimeFormat>();
const MAX_CACHED_ZONES = 100;

/** Intl also takes offsets such as -0500, names in lower case, and abbreviations such as PST. Go does not. */
const ZONE_NAME = /^(?![A-Z]{3}$)[A-Z][\w+-]*(\/[A-Z][\w+-]*){0,2}$|^(GMT|UCT|[EMH]ST|[CEMW]ET|PRC|RO[CK])$/;

function zoneFormat(name: string, run: Run): Intl.DateTimeFormat | undefined {
  run.work(20_000);
  if (zones.has(name) || !ZONE_NAME.test(name)) return zones.get(name);
  if (zones.size === MAX_CACHED_ZONES) zones.clear();
  try {
    zones.set(name, new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' }));
  } catch {
    // There is no such zone.
  }
  return zones.get(name);
}

/** Seconds east of UTC. */
function zoneOffset(zone: string, at: Timestamp, run: Run): number | CelError {
  run.work(zone.length);
  if (zone === '' || zone === 'UTC' || zone === 'Local') return 0;
  const colon = zone.indexOf(':');
  if (colon >= 0) {
    const [hours, minutes] = [zone.slice(0, colon), zone.slice(colon + 1)];
    const invalid = [hours, minutes].find((part) => !/^[+-]?\d{1,6}$/.test(part));
    if (invalid !== undefined) return new CelError(`strconv.Atoi: parsing ${goQuote(invalid)}: invalid syntax`);
    return Number(hours) * 3600 + Number(minutes) * (zone.startsWith('-') ? -60 : 60);
  }
  run.work(1000);
  const format = run.once(zoneFormat, zone);
  if (!format) return new CelError(`unknown time zone ${zone}`);
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(at.seconds * 1000)) ?? [];
  return (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * (sign === '-' ? -1 : 1);
}

const CALENDAR_FIELDS: Readonly<Record<string, (date: Date) => number>> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / 86_400_000,
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDate: (date) => date.getUTCDate(),
  getDayOfWeek: (date) => date.getUTCDay(),
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const DURATION_UNITS = {
  getHours: 3600n * SECOND,
  getMinutes: 60n * SECOND,
  getSeconds: SECOND,
  getMilliseconds: 1_000_000n,
};

export const timeLibrary: readonly Overload[] = [
  ...Object.entries(CALENDAR_FIELDS).flatMap(([name, field]) => {
    const inZone = (time: Timestamp, zone: string, run: Run): Result => {
      const offset = zoneOffset(zone, time, run);
      if (offset instanceof CelError) return offset;
      return field(new Date((time.seconds + offset) * 1000 + Number(time.fraction / 1_000_000n)));
    };
    return [
      method(name, [types.timestamp], types.int, (time: Timestamp, run: Run) => inZone(time, 'UTC', run)),
      method(name, [types.timestamp, types.string], types.int, inZone),
    ];
  }),
  ...Object.entries(DURATION_UNITS).map(([name, unit]) =>
    method(name, [types.duration], types.int, ({ nanos }: Duration) => int(nanos / unit)),
  ),
];
