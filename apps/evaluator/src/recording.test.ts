import { readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { podPolicy, podRequest, runUsher, scratch, startUsher, sumOfSamples, until } from '@usher/testing';
import { Registry } from 'prom-client';
import { describe, expect, it, vi } from 'vitest';
import { lineFile } from '@usher/service';
import { createRecorder } from './recording.ts';

const linesOf = (path: string) => readFileSync(path, 'utf8').split('\n').slice(0, -1);

function recorderOn(append, sample = 1) {
  const registry = new Registry();
  const log = { warn: vi.fn() };
  const recorder = createRecorder({ log, registry } as never, append, sample);
  const count = async (name: string, labels?) =>
    sumOfSamples(await registry.metrics(), `usher_recording_${name}_total`, labels);
  const record = (times: number, object = {}) => {
    for (let i = 0; i < times; i++) recorder.record(podRequest(object) as never);
  };
  return { record, stop: recorder.stop, count, log };
}

describe('the recorder', () => {
  it('stops at the cap, and goes on when the file is moved away', async () => {
    const path = join(scratch(), 'traffic.jsonl');
    const { record, stop, count, log } = recorderOn(lineFile(path, 2000));
    record(10);
    await stop();
    const kept = linesOf(path).map((line) => JSON.parse(line)).length;
    expect(kept).toBeGreaterThan(1);
    expect(statSync(path).size).toBeLessThanOrEqual(2000);
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect([await count('written'), await count('dropped', { reason: 'cap' })]).toEqual([kept, 10 - kept]);
    expect(log.warn).toHaveBeenCalledOnce();

    renameSync(path, `${path}.1`);
    await until(() => (record(1), linesOf(path).length));
  });

  it('counts what a full disk refuses', async () => {
    const { record, stop, count } = recorderOn(lineFile('/dev/full', Infinity));
    record(5);
    await stop();
    expect([await count('written'), await count('dropped', { reason: 'error' })]).toEqual([0, 5]);
  });

  it('queues only so much for a slow disk', async () => {
    let release!: () => void;
    const stalled = new Promise<void>((resolve) => (release = resolve));
    const { record, stop, count } = recorderOn(async (lines) => (await stalled, { count: lines.length }));
    record(20, { padding: 'x'.repeat(1024 * 1024) });
    await until(async () => (await count('dropped', { reason: 'slow' })) === 12);
    release();
    await stop();
    expect(await count('written')).toBe(8);
  });

  it('samples', async () => {
    const draws = [0.1, 0.3, 0.2, 0.9];
    const random = vi.spyOn(Math, 'random').mockImplementation(() => draws.pop()!);
    const { record, stop, count } = recorderOn(async (lines) => ({ count: lines.length }), 0.25);
    record(4);
    random.mockRestore();
    await stop();
    expect([await count('written'), await count('dropped')]).toEqual([2, 0]);
  });

  it('starts a new line after a cut one', async () => {
    const path = join(scratch({ traffic: '{"cut' }), 'traffic');
    const { record, stop } = recorderOn(lineFile(path, Infinity));
    record(1);
    await stop();
    expect(linesOf(path)).toEqual(['{"cut', expect.stringMatching(/^\{"apiVersion".*\}$/)]);
  });
});

describe('usher serve --record', () => {
  const manifests = scratch({ 'p.yaml': podPolicy('open', 'true') });

  it('writes traffic without Secret values, which diff replays', async () => {
    const path = join(scratch(), 'traffic.jsonl');
    const usher = await startUsher(['serve', '--manifests', manifests, '--record', path]);
    const secret = podRequest(
      { kind: 'Secret', data: { password: btoa('hunter2') } },
      {
        kind: { group: '', version: 'v1', kind: 'Secret' },
        resource: { group: '', version: 'v1', resource: 'secrets' },
      },
    );
    await usher.review('/validate', podRequest());
    await usher.review('/admit', secret);
    await until(async () => (await usher.metric('usher_recording_written_total')) === 2);
    await usher.stop();
    expect(linesOf(path).map((line) => JSON.parse(line).request.kind.kind)).toEqual(['Pod', 'Secret']);
    expect(readFileSync(path, 'utf8')).not.toContain(btoa('hunter2'));

    const candidate = scratch({ 'p.yaml': podPolicy('closed', 'false') });
    const { code, stdout } = await runUsher(['diff', '--manifests', manifests, '--candidate', candidate, path]);
    expect([code, stdout]).toEqual([1, expect.stringContaining('closed.static.k8s.io')]);
  });

  it('refuses to start when the folder does not exist', async () => {
    const path = join(scratch(), 'missing/traffic.jsonl');
    const flags = ['--manifests', manifests, '--insecure-http', '--listen', '127.0.0.1:0', '--record', path];
    expect(await runUsher(['serve', ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(path) });
  });
});
