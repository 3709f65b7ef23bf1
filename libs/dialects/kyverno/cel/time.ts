import { func, SECOND, Timestamp, types, type Duration, type Library, type LibraryMacro } from '@usher/cel';
import { argumentsIn, spanOf } from './macros.ts';

/** The variable that `time.now()` reads, so that the host says what time it is. No expression can spell it. */
export const NOW = '@now';

export const timestampAt = (milliseconds: number): Timestamp => new Timestamp(BigInt(milliseconds) * 1_000_000n, 0);

const now: LibraryMacro = {
  name: 'now',
  expand: (call) =>
    argumentsIn('time', call)?.length === 0 ? { kind: 'identifier', name: NOW, ...spanOf(call) } : undefined,
};

/** Go counts its multiples from the year 1. */
const YEAR_ONE = -62_135_596_800n * SECOND;

function truncate(time: Timestamp, { nanos: step }: Duration): Timestamp {
  return step > 0n ? new Timestamp(time.nanos - ((time.nanos - YEAR_ONE) % step), time.offset) : time;
}

function toCron({ seconds, offset }: Timestamp): string {
  const date = new Date((seconds + offset * 60) * 1000);
  return [date.getUTCMinutes(), date.getUTCHours(), date.getUTCDate(), date.getUTCMonth() + 1, date.getUTCDay()].join(
    ' ',
  );
}

export const timeLibrary: Library = {
  macros: [now],
  functions: [
    func('time.truncate', [types.timestamp, types.duration], types.timestamp, truncate),
    func('time.toCron', [types.timestamp], types.string, toCron),
  ],
};
