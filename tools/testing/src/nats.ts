import { join } from 'node:path';
import { scratch } from './files.ts';
import { freePort, program, start, whileRunning, type Running } from './processes.ts';

export interface Nats extends Running {
  url: string;
  port: number;
  storeDir: string;
}

export interface NatsOptions {
  port?: number;
  storeDir?: string;
  args?: string[];
  env?: Record<string, string>;
}

/** nats-server 2.9.10 crashes if a stream is read in the instant of its creation, as a starting fleet may do. */
const hasMetKnownCrash = ({ output }: Running): boolean => /^panic: [^]*\.jsMsgGetRequest\(/m.test(output.stderr);

/** A real nats-server with JetStream. To restart one, pass its `port`, and its `storeDir` to keep its data. */
export async function startNats(options: NatsOptions = {}): Promise<Nats> {
  const { port = await freePort(), storeDir = join(scratch(), 'store'), args = [], env } = options;
  const launch = (): Running =>
    start(program('nats-server'), ['-js', '-a', '127.0.0.1', '-p', `${port}`, '-sd', storeDir, ...args], { env });
  let running = launch();
  let isStopped = false;
  await whileRunning(running, () => running.output.stderr.includes('Server is ready'));

  /** After that one crash it is started again, as a deployment's would be. */
  async function supervise(): Promise<number | null> {
    const code = await running.ended;
    if (isStopped || !hasMetKnownCrash(running)) return code;
    running = launch();
    return supervise();
  }
  const ended = supervise();
  async function stop(signal?: NodeJS.Signals): Promise<number | null> {
    isStopped = true;
    return running.stop(signal);
  }

  return {
    get child() {
      return running.child;
    },
    get output() {
      return running.output;
    },
    ended,
    stop,
    [Symbol.asyncDispose]: async () => void (await stop()),
    url: `nats://127.0.0.1:${port}`,
    port,
    storeDir,
  };
}
