import { setTimeout as sleep } from 'node:timers/promises';
import { send, startClient, type Client, type Load, type Traffic } from './load.ts';
import { figure, inTurn, median, range, sum } from './numbers.ts';
import type { Effort, Target } from './section.ts';
import { cpuMicros, memoryOf } from './usage.ts';

export interface Figures {
  readonly name: string;
  /** For one request. */
  readonly cpuMicros: number;
  readonly perSecond: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly peakMiB: number;
}

type Speed = Pick<Figures, 'perSecond' | 'p50Ms' | 'p99Ms'>;

/** A shared machine's speed changes by a third from one second to the next, so every load must run in each second. */
const SLICE_MS = 150;

function answered(load: Load, traffic: Traffic): number {
  if (traffic.requests === 0) throw new Error(`${load.name} gave no answer: is the machine busy?`);
  return traffic.requests;
}

async function speedsOf(loads: readonly Load[], rounds: number): Promise<Speed[]> {
  const all = await inTurn(range(rounds), () => inTurn(loads, (load) => send(load, 1)));
  return loads.map((load, index) => {
    const of = (read: (traffic: Traffic) => number): number =>
      median(all.map((round) => read(round[index] as Traffic)));
    const perSecond = of((traffic) => answered(load, traffic) / traffic.seconds);
    return { perSecond, p50Ms: of(({ p50Ms }) => p50Ms), p99Ms: of(({ p99Ms }) => p99Ms) };
  });
}

interface Account {
  readonly load: Load;
  /** The requests in flight at a pause are answered in about this time. */
  readonly drainMs: number;
  client?: Client;
  /** What its processes had spent when it was opened. Undefined while it is closed. */
  openedAt?: number;
  micros: number;
  requests: number;
}

const spentBy = ({ processes }: Load): number => sum(processes.map(cpuMicros));

function close(account: Account): void {
  if (account.openedAt !== undefined) account.micros += spentBy(account.load) - account.openedAt;
  account.openedAt = undefined;
}

/** A load pays for its processes until another uses one of them, so that work that a server puts off counts too. */
async function cpuOf(loads: readonly Load[], speeds: readonly Speed[], seconds: number): Promise<number[]> {
  const accounts = loads.map((load, index): Account => ({
    load,
    drainMs: 1.5 * (speeds[index] as Speed).p50Ms,
    micros: 0,
    requests: 0,
  }));
  for (let left = Math.ceil((seconds * 1000) / SLICE_MS); left > 0; left--) {
    for (const account of accounts) {
      const { load } = account;
      accounts.filter((each) => each.load.processes.some((used) => load.processes.includes(used))).forEach(close);
      account.openedAt = spentBy(load);
      const client = (account.client ??= startClient(load));
      client.resume();
      await sleep(SLICE_MS);
      if (left > 1) client.pause();
      else account.requests = answered(load, await client.end());
      await sleep(account.drainMs);
    }
  }
  accounts.forEach(close);
  return accounts.map(({ micros, requests }) => micros / requests);
}

/** The loads take turns, so that a change in the machine's speed reaches them all. */
export async function compare<const Loads extends readonly Load[]>(
  loads: Loads,
  { rounds, seconds, warmUpSeconds }: Effort,
): Promise<{ [Index in keyof Loads]: Figures }> {
  await inTurn(loads, (load) => send(load, warmUpSeconds));
  const speeds = await speedsOf(loads, rounds);
  const costs = await cpuOf(loads, speeds, rounds * seconds);
  const figures = loads.map(({ name, processes }, index): Figures => ({
    name,
    cpuMicros: costs[index] as number,
    ...(speeds[index] as Speed),
    peakMiB: sum(processes.map((each) => memoryOf(each).peakMiB)),
  }));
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
