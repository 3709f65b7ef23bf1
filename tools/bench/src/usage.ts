import { readFileSync } from 'node:fs';
import type { Running } from '@usher/testing';

/** Linux counts in hundredths of a second on every common architecture. */
const MICROS_PER_TICK = 10_000;

/** User and system time so far, of all the threads of a process. */
export function cpuMicros({ child }: Running): number {
  const stat = readFileSync(`/proc/${child.pid}/stat`, 'utf8');
  // The fields after the command's name start with the third. utime and stime are the 14th and the 15th.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * MICROS_PER_TICK;
}

export interface Memory {
  readonly residentMiB: number;
  readonly peakMiB: number;
}

/** From the text of /proc/PID/status. */
export function parseMemory(status: string): Memory {
  const read = (name: string): number => Number(new RegExp(`^${name}:\\s*(\\d+) kB`, 'm').exec(status)?.[1]) / 1024;
  return { residentMiB: read('VmRSS'), peakMiB: read('VmHWM') };
}

export const memoryOf = ({ child }: Running): Memory => parseMemory(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
