import { spawn, type ChildProcess } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { ROOT } from './files.ts';
import { until } from './waiting.ts';

export interface Running extends AsyncDisposable {
  readonly child: ChildProcess;
  /** Everything printed so far. */
  readonly output: { stdout: string; stderr: string };
  /** The exit code, or null when a signal ended it. */
  readonly ended: Promise<number | null>;
  /** Sends the signal, SIGKILL by default, and waits for the end. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface ProcessOptions {
  env?: Record<string, string>;
  cwd?: string;
  input?: string | Uint8Array;
}

const running = new Set<Running>();
process.on('exit', () => running.forEach(({ child }) => child.kill('SIGKILL')));

/** The path of an outside program. A missing one is an error, so that no test is skipped unnoticed. */
export function program(name: string): string {
  const folders = [join(ROOT, '.cache/tools/bin'), ...(process.env['PATH'] ?? '').split(delimiter), '/usr/sbin'];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (!found) throw new Error(`${name} is not installed. Run tools/testing/install.sh, or put it on the PATH.`);
  return found;
}

export function start(command: string, args: readonly string[], options: ProcessOptions = {}): Running {
  // Reading a file of every public root would double the start of each Node, and loopback needs none.
  const roots = command === process.execPath && { NODE_EXTRA_CA_CERTS: undefined };
  const child = spawn(command, args, { cwd: options.cwd, env: { ...process.env, ...roots, ...options.env } });
  // A program may end without reading its input.
  child.stdin.on('error', () => undefined).end(options.input);
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => (output[stream] += text));
  }
  child.on('error', (error) => (output.stderr += error.message));
  const ended = new Promise<number | null>((resolve) => child.on('close', resolve)).finally(() => running.delete(self));
  const stop = (signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> => {
    child.kill(signal);
    return ended;
  };
  const self: Running = { child, output, ended, stop, [Symbol.asyncDispose]: async () => void (await stop()) };
  running.add(self);
  return self;
}

export async function run(command: string, args: readonly string[], options?: ProcessOptions): Promise<Finished> {
  const { ended, output } = start(command, args, options);
  return { code: await ended, ...output };
}

/** Ends whatever this process started and left running. Vitest calls it after each file. */
export async function stopAll(): Promise<void> {
  await Promise.all([...running].map((each) => each.stop()));
}

/** Waits for `probe`, and fails at once, with the program's last words, if the program ends first. */
export async function whileRunning<T>(
  { child, output, ended }: Running,
  probe: () => T | Promise<T>,
  timeoutMs = 60_000,
): Promise<NonNullable<T>> {
  let over = false;
  void ended.then(() => (over = true));
  const result = await until(async () => over || (await probe()), timeoutMs).catch(() => undefined);
  if (result && !over) return result as NonNullable<T>;
  child.kill('SIGKILL');
  throw new Error(`${child.spawnargs.join(' ')} did not come up:\n${(output.stdout + output.stderr).slice(-3000)}`);
}

/** Each of vitest's workers has a range of its own, so that none takes a port that another has yet to listen on. */
const PORTS_PER_WORKER = 2000;
const FIRST_PORT = 10_000 + (Number(process.env['VITEST_POOL_ID'] ?? 0) % 11) * PORTS_PER_WORKER;
const given = new Set<number>();

/** A free loopback port, from below the kernel's own range so that no outgoing connection takes it meanwhile. */
export async function freePort(): Promise<number> {
  return until(
    () =>
      new Promise<number>((resolve, reject) => {
        const port = FIRST_PORT + randomInt(PORTS_PER_WORKER);
        if (given.has(port)) return resolve(0);
        given.add(port);
        const server = createServer().on('error', reject);
        server.listen(port, '127.0.0.1', () => server.close(() => resolve(port)));
      }),
  );
}
