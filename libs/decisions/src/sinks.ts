import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { defineCall, defineTopic } from '@usher/bus';
import { lineFile, type ServiceContext } from '@usher/service';
import type { BatchBuilder } from './batch.ts';
import type { Sink } from './outlet.ts';

/** Within `usher serve`, a batch goes straight to the aggregator, which asks for what is pending before it reads. */
export const HAND_OVER = defineCall<string, null>('usher.decisions.hand-over');
export const FLUSH = defineTopic<null>('usher.decisions.flush');

const HAND_OVER_TIMEOUT_MS = 5000;

/** A write to a pipe of up to this size is never mixed with another worker's. */
const PIPE_BUF = 4096;

export function storeSink({ bus, embedded }: Pick<ServiceContext, 'bus' | 'embedded'>): Sink {
  const ids = new WeakMap<BatchBuilder, string>();
  return {
    name: 'store',
    mayRetry: !embedded,
    async write(batch, dropped) {
      if (embedded)
        return void (await bus.request(HAND_OVER, batch.text(dropped), { timeoutMs: HAND_OVER_TIMEOUT_MS }));
      const id = ids.get(batch) ?? randomUUID();
      ids.set(batch, id);
      await bus.journal?.append(id, batch.text(dropped));
    },
  };
}

export function fileSink(path: string): Sink {
  const append = lineFile(path, Infinity);
  return {
    name: 'file',
    mayRetry: false,
    async write(batch) {
      if (batch.rows.length === 0) return;
      const { error } = await append(batch.lines().map((line) => Buffer.from(line)));
      if (error) throw error;
    },
  };
}

export function standardOutputSink(): Sink {
  // A reader that has gone is a reason to drop, which each write reports.
  const stdout = process.stdout.on('error', () => undefined);
  const write = promisify<string, void>(stdout.write.bind(stdout) as never);
  return {
    name: 'file',
    mayRetry: false,
    async write(batch) {
      let chunk = '';
      for (const line of batch.lines()) {
        if (chunk && Buffer.byteLength(chunk + line) > PIPE_BUF) await write(chunk).then(() => (chunk = ''));
        chunk += line;
      }
      if (chunk) await write(chunk);
    },
  };
}
