import { join } from 'node:path';
import { program, ROOT, scratch, start, type Running } from '@usher/testing';
import { figure, inTurn, median, range, sum } from './numbers.ts';
import { verify, type Effort, type Target } from './section.ts';
import { cpuMicros, memoryOf } from './usage.ts';

/** One request, to be sent over and over. */
export interface Load {
  readonly name: string;
  readonly url: string;
  readonly body: string;
  /** A text that every answer must hold. */
  readonly expected: string;
  /** Those whose CPU and memory are counted. */
  readonly processes: readonly Running[];
  readonly connections?: number;
  readonly header?: string;
}

interface Traffic {
  readonly requests: number;
  readonly failed: number;
  readonly seconds: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly maxMs: number;
}

export interface Figures {
  readonly name: string;
  /** For one request. */
  readonly cpuMicros: number;
  readonly perSecond: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly peakMiB: number;
}

const CONNECTIONS = 16;
const LONGEST_LOAD_SECONDS = 300;

function startWrk(load: Load, seconds: number): Running {
  const { url, body, expected, connections = CONNECTIONS, header } = load;
  return start(program('wrk'), [
    ...['--threads', '1', '--connections', `${connections}`, '--duration', `${seconds}s`, '--timeout', '30s'],
    ...['--script', join(ROOT, 'tools/bench/post.lua'), ...(header ? ['--header', header] : [])],
    ...[url, '--', join(scratch({ body }), 'body'), expected],
  ]);
}

async function trafficOf({ name }: Load, { ended, output }: Running): Promise<Traffic> {
  if ((await ended) !== 0) throw new Error(`wrk failed on ${name}: ${output.stderr}`);
  const traffic = JSON.parse(output.stdout.slice(output.stdout.lastIndexOf('{'))) as Traffic;
  const { requests, failed } = traffic;
  verify(failed === 0, name, `${failed} of ${requests} failed under load. ${output.stderr}`);
  return traffic;
}

export const send = (load: Load, seconds: number): Promise<Traffic> => trafficOf(load, startWrk(load, seconds));

/** Keeps the load up for as long as `work` takes. */
export async function sendDuring(load: Load, work: () => Promise<unknown>): Promise<Traffic> {
  const wrk = startWrk(load, LONGEST_LOAD_SECONDS);
  await work();
  await wrk.stop('SIGINT');
  return trafficOf(load, wrk);
}

async function measure(load: Load, seconds: number): Promise<Figures> {
  const spent = (): number => sum(load.processes.map(cpuMicros));
  const before = spent();
  const traffic = await send(load, seconds);
  if (traffic.requests === 0) throw new Error(`${load.name} gave no answer in ${seconds} s: is the machine busy?`);
  return {
    ...traffic,
    name: load.name,
    cpuMicros: (spent() - before) / traffic.requests,
    perSecond: traffic.requests / traffic.seconds,
    peakMiB: sum(load.processes.map((each) => memoryOf(each).peakMiB)),
  };
}

function medians(rounds: readonly Figures[]): Figures {
  const of = (key: Exclude<keyof Figures, 'name'>): number => median(rounds.map((round) => round[key]));
  const last = rounds.at(-1) as Figures;
  return { ...last, cpuMicros: of('cpuMicros'), perSecond: of('perSecond'), p50Ms: of('p50Ms'), p99Ms: of('p99Ms') };
}

/** Each round runs every load in turn, so that a change in the machine's speed reaches them all. */
export async function compare<const Loads extends readonly Load[]>(
  loads: Loads,
  { rounds, seconds, warmUpSeconds }: Effort,
): Promise<{ [Index in keyof Loads]: Figures }> {
  await inTurn(loads, (load) => send(load, warmUpSeconds));
  const all = await inTurn(range(rounds), () => inTurn(loads, (load) => measure(load, seconds)));
  const figures = loads.map((_, index) => medians(all.map((round) => round[index] as Figures)));
  return figures as { [Index in keyof Loads]: Figures };
}

export const FIGURES_HEAD = ['CPU, µs', 'Per second', 'p99, ms', 'Peak MiB'];

export const figuresRow = ({ name, cpuMicros, perSecond, p99Ms, peakMiB }: Figures): string[] => [
  name,
  ...[cpuMicros, perSecond, p99Ms, peakMiB].map(figure),
];

export const againstFirstRelease = (ours: Figures, theirs: Figures): Target => ({
  what: `${ours.name}: CPU ÷ release 0.1's`,
  value: ours.cpuMicros / theirs.cpuMicros,
  bound: 'at most',
  limit: 1,
  unit: '×',
});
