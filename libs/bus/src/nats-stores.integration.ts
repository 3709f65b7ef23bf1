import { join } from 'node:path';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { scratch, startNats, until } from '@usher/testing';
import { test } from 'vitest';
import { connectNats } from './connect.ts';

const LARGE = Buffer.alloc(2_000_000, 'x');

test.concurrent.for(['max_file: 64MB', 'disk_max_stream_bytes: 8MB'])(
  'the stores fit an account that requires max_bytes, with %s',
  async (limit, { expect, onTestFinished }) => {
    const config = `accounts { a { users: [{user: u, password: p}], jetstream { max_bytes_required: true, ${limit} } } }`;
    const { port } = await startNats({ args: ['-c', join(scratch({ config }), 'config')] });
    const bus = await connectNats({ url: `u:p@127.0.0.1:${port}`, role: 'watcher', keepsStores: true, failFast: true });
    onTestFinished(() => bus.close());
    await bus.values.put('key', 'value', 0);
    await bus.objects.put('large', LARGE);
    expect(LARGE.equals((await bus.objects.get('large'))!)).toBe(true);
  },
);

test.concurrent(
  "a watcher purges an interrupted upload's chunks, and no others",
  async ({ expect, onTestFinished }) => {
    const { url } = await startNats();
    const earlier = await connectNats({ url, role: 'operator', failFast: true });
    await earlier.objects.put('whole', LARGE);
    await using connection = await connect({ servers: url });
    const { streams } = await jetstreamManager(connection);
    const uploads = async () =>
      Object.keys((await streams.info('OBJ_usher', { subjects_filter: '$O.usher.C.>' })).state.subjects!);
    const [whole] = await uploads();

    const firstChunk = connection.subscribe('$O.usher.C.>', { max: 1 })[Symbol.asyncIterator]().next();
    await connection.flush();
    const cut = earlier.objects.put('cut', Buffer.alloc(64_000_000)).catch(() => 'interrupted');
    await firstChunk;
    await earlier.close();
    expect(await cut).toBe('interrupted');
    expect(await uploads()).toHaveLength(2);

    const bus = await connectNats({ url, role: 'watcher', keepsStores: true, failFast: true });
    onTestFinished(() => bus.close());
    await until(async () => {
      await jetstream(connection).publish('$O.usher.C.growing', 'chunk');
      return (await uploads()).length === 2;
    });
    expect((await uploads()).sort()).toEqual([whole, '$O.usher.C.growing'].sort());
    expect((await streams.info('OBJ_usher')).state.first_seq).toBe(1);
  },
);
