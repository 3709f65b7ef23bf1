import { join } from 'node:path';
import { program, ROOT, scratch, start, type Running } from '@usher/testing';
import { verify } from './section.ts';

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

export interface Traffic {
  readonly requests: number;
  readonly failed: number;
  readonly seconds: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly maxMs: number;
}

const CONNECTIONS = 16;
const LONGEST_LOAD_SECONDS = 600;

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

export interface Client {
  /** Keeps its connections, and sends nothing more. The latencies then mean nothing. */
  pause(): void;
  resume(): void;
  end(): Promise<Traffic>;
}

export function startClient(load: Load): Client {
  const wrk = startWrk(load, LONGEST_LOAD_SECONDS);
  return {
    pause: () => void wrk.child.kill('SIGSTOP'),
    resume: () => void wrk.child.kill('SIGCONT'),
    end: () => wrk.stop('SIGINT').then(() => trafficOf(load, wrk)),
  };
}

/** Keeps the load up for as long as `work` takes. */
export async function sendDuring(load: Load, work: () => Promise<unknown>): Promise<Traffic> {
  const client = startClient(load);
  await work();
  return client.end();
}
