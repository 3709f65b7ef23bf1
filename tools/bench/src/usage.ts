import { readFileSync } from 'node:fs';
import type { Running } from '@usher/testing';
import { sum } from './numbers.ts';

/** Linux counts in hundredths of a second on every common architecture. */
const MICROS_PER_TICK = 10_000;

/** One file of /proc for a process, and for each worker process that its main thread started. */
function readAll({ child: { pid } }: Running, name: string): string[] {
  const workers = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return [pid, ...workers].map((each) => readFileSync(`/proc/${each}/${name}`, 'utf8'));
}

function ticksOf(stat: string): number {
  // The fields after the command's name start with the third. utime and stime are the 14th and the 15th.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return Number(fields[11]) + Number(fields[12]);
}

/** User and system time so far, of all threads. */
export const cpuMicros = (running: Running): number => sum(readAll(running, 'stat').map(ticksOf)) * MICROS_PER_TICK;

export interface Memory {
  readonly residentMiB: number;
  readonly peakMiB: number;
}

/** The total of some texts of /proc/PID/status. */
export function parseMemory(...statuses: string[]): Memory {
  const read = (name: string): number =>
    sum(statuses.map((status) => Number(new RegExp(`^${name}:\\s*(\\d+) kB`, 'm').exec(status)?.[1]))) / 1024;
  return { residentMiB: read('VmRSS'), peakMiB: read('VmHWM') };
}

export const memoryOf = (running: Running): Memory => parseMemory(...readAll(running, 'status'));
