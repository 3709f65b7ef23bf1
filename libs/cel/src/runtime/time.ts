import { durationNanos } from '@usher/basics';
import { Boxed, CelError, type Value } from '../values.ts';
import { goFixed } from './go-text.ts';

export const SECOND = 1_000_000_000n;
const FIRST_SECOND = -62_135_596_800n;
const LAST_SECOND = 253_402_300_799n;

export class Duration extends Boxed {
  constructor(readonly nanos: bigint) {
    super();
  }

  get typeName(): string {
    return 'google.protobuf.Duration';
  }

  override equals(other: Value): boolean {
    return other instanceof Duration && other.nanos === this.nanos;
  }

  /** Seconds as a double prints them, but never with an exponent. */
  override toString(): string {
    const seconds = Number(this.nanos / SECOND) + Number(this.nanos % SECOND) / 1e9;
    return `${Math.abs(seconds) < 1e-6 ? goFixed(seconds, 9).replace(/\.?0+$/, '') : seconds}s`;
  }

  override describe(): string {
    const digits = String(this.nanos < 0n ? -this.nanos : this.nanos).padStart(10, '0');
    const fraction = `.${digits.slice(-9)}`.replace(/\.?0+$/, '');
    return `duration("${this.nanos < 0n ? '-' : ''}${digits.slice(0, -9)}${fraction}s")`;
  }
}

export class Timestamp extends Boxed {
  /** `offset`, in minutes east of UTC, only affects how it prints. */
  constructor(
    readonly nanos: bigint,
    readonly offset: number,
  ) {
    super();
  }

  get typeName(): string {
    return 'google.protobuf.Timestamp';
  }

  get fraction(): bigint {
    return ((this.nanos % SECOND) + SECOND) % SECOND;
  }

  get seconds(): number {
    return Number((this.nanos - this.fraction) / SECOND);
  }

  override equals(other: Value): boolean {
    return other instanceof Timestamp && other.nanos === this.nanos;
  }

  override toString(): string {
    const clock = new Date((this.seconds + this.offset * 60) * 1000).toISOString().slice(0, -5);
    const fraction = `.${String(this.fraction).padStart(9, '0')}`.replace(/\.?0+$/, '');
    const [hours, minutes] = [Math.abs(this.offset) / 60, Math.abs(this.offset) % 60].map((part) =>
      String(Math.floor(part)).padStart(2, '0'),
    );
    return clock + fraction + (this.offset === 0 ? 'Z' : `${this.offset < 0 ? '-' : '+'}${hours}:${minutes}`);
  }

  override describe(): string {
    return `timestamp("${this.toString()}")`;
  }
}

export function duration(nanos: bigint): Duration | CelError {
  return BigInt.asIntN(64, nanos) === nanos ? new Duration(nanos) : new CelError('integer overflow');
}

export function timestamp(nanos: bigint, offset = 0): Timestamp | CelError {
  const inRange = nanos >= FIRST_SECOND * SECOND && nanos < (LAST_SECOND + 1n) * SECOND;
  return inRange ? new Timestamp(nanos, offset) : new CelError('timestamp overflow');
}

export function parseDuration(text: string): Duration | undefined {
  const nanos = durationNanos(text);
  return nanos === undefined ? undefined : new Duration(nanos);
}

/** Milliseconds at the start of `YYYY-MM-DD`, if there is such a day. */
export function parseDate(text: string): number | undefined {
  if (!/^\d{4}-\d\d-\d\d$/.test(text)) return undefined;
  const date = new Date(text);
  return date.getUTCDate() === Number(text.slice(8)) ? date.getTime() : undefined;
}

const RFC_3339 = /^(.{10})T(\d\d?):([0-5]\d):([0-5]\d)(?:[.,](\d+))?(?:Z|([+-])(\d\d):(\d\d))$/;

/** Go's `time.Parse(time.RFC3339, …)`, which also takes a one-digit hour and a decimal comma. */
export function parseTimestamp(text: string): Timestamp | CelError | undefined {
  const [, date = '', hour, minute, second, fraction = '', sign, zoneHour = 0, zoneMinute = 0] =
    RFC_3339.exec(text) ?? [];
  const midnight = parseDate(date);
  if (midnight === undefined || Number(hour) > 23 || Number(zoneHour) > 24 || Number(zoneMinute) > 60) return undefined;
  const offset = (Number(zoneHour) * 60 + Number(zoneMinute)) * (sign === '-' ? -1 : 1);
  const seconds = midnight / 1000 + (Number(hour) * 60 + Number(minute) - offset) * 60 + Number(second);
  return timestamp(BigInt(seconds) * SECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0')), offset);
}
