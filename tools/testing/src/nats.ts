import { join } from 'node:path';
import { scratch } from './files.ts';
import { freePort, program, start, whileRunning, type Running } from './processes.ts';

export interface Nats extends Running {
  url: string;
  port: number;
  storeDir: string;
}

/** A real nats-server with JetStream. To restart one, pass its `port`, and its `storeDir` to keep its data. */
export async function startNats(options: { port?: number; storeDir?: string; args?: string[] } = {}): Promise<Nats> {
  const { port = await freePort(), storeDir = join(scratch(), 'store'), args = [] } = options;
  const running = start(program('nats-server'), ['-js', '-a', '127.0.0.1', '-p', `${port}`, '-sd', storeDir, ...args]);
  await whileRunning(running, () => running.output.stderr.includes('Server is ready'));
  return { ...running, url: `nats://127.0.0.1:${port}`, port, storeDir };
}
