import { makeCertificates, until } from '@usher/testing';
import { X509Certificate } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { createWasmRunner } from './runner.ts';
import { buildProbe } from './test-support/build.ts';
import { loadGuest, workerUrl } from './test-support/policies.ts';

let probe: Uint8Array;
beforeAll(async () => void (probe = await buildProbe()));

describe('answers', () => {
  test('the guest gets the request and its settings, with every digit and any key', async () => {
    const { ask } = await loadGuest(probe, { settings: { limit: 3 } });
    const spec = { max: 9223372036854775807n, min: -9223372036854775808n, text: 'né 😀', ['__proto__']: { a: null } };
    const { mutatedObject } = await ask('echo', null, { object: { spec } });
    expect(mutatedObject.settings).toEqual({ limit: 3 });
    expect(Object.entries(mutatedObject.request.object.spec)).toEqual(Object.entries(spec));
  });

  test('every field passes through, and null is absent', async () => {
    const { ask } = await loadGuest(probe);
    const remarks = { message: 'no', code: 403, warnings: ['careful'] };
    expect(await ask('answer', { accepted: false, ...remarks, audit_annotations: { a: 'b' } })).toEqual({
      accepted: false,
      ...remarks,
      auditAnnotations: { a: 'b' },
    });
    const nulls = { message: null, code: null, mutated_object: null, warnings: null, audit_annotations: null };
    expect(await ask('answer', { accepted: true, ...nulls })).toEqual({ accepted: true });
  });

  test('mutated_object may be a JSON string, and counts only with an acceptance', async () => {
    const { ask } = await loadGuest(probe);
    const mutated_object = '{"n":9007199254740993}';
    expect(await ask('answer', { accepted: true, mutated_object })).toEqual({
      accepted: true,
      mutatedObject: { n: 9007199254740993n },
    });
    expect(await ask('answer', { accepted: false, mutated_object })).toEqual({ accepted: false });
  });
});

describe('limits', () => {
  test.each([
    ['trap', null, /trapped: unreachable/],
    ['abort', null, /aborted at policy.ts:\d+: my own assertion/],
    ['error', null, /failed: my own cause/],
    ['silence', null, /gave no answer/],
    ['recurse', null, /call stack/],
    ['bomb', null, /trapped.*held 25\d MiB of memory, of at most 256/],
    ['wild-read', null, /trapped: memory access out of bounds/],
    ['wild-response', null, /pointer out of bounds: 32 bytes at 4294967280/],
    ['wild-request', null, /pointer out of bounds/],
    ['flood', null, /output is over the limit of 8 MiB/],
    ['bad-bytes', null, /malformed: it is not UTF-8/],
    ['raw', '{accepted', /malformed: it is not JSON/],
    ['raw', '['.repeat(5000) + ']'.repeat(5000), /malformed: it is not JSON of a supported depth/],
    ['answer', [true], /malformed: it is not an object/],
    ['answer', {}, /accepted is missing/],
    ['answer', { accepted: 'false' }, /accepted must be true or false/],
    ['answer', { accepted: false, code: 65536 }, /code must be an integer/],
    ['answer', { accepted: true, warnings: [1] }, /warnings must be a list of strings/],
    ['answer', { accepted: true, audit_annotations: { a: 1 } }, /audit_annotations must be a map of strings/],
    ['answer', { accepted: true, mutated_object: [] }, /mutated_object must be an object/],
    ['answer', { accepted: true, mutated_object: '{' }, /mutated_object is not JSON/],
  ])('%s (case %#) is a fault with a cause, and the next call works', async (action, argument, cause) => {
    const { ask } = await loadGuest(probe);
    expect(await ask(action, argument)).toEqual({ fault: expect.stringMatching(cause) });
    expect(await ask('allow')).toEqual({ accepted: true });
  });

  test('memory grows to exactly 256 MiB', async () => {
    const { ask } = await loadGuest(probe);
    expect((await ask('grow')).message).toBe('4096');
  });

  test.each([false, true])('nothing that one call writes is there in the next (growing: %s)', async (grow) => {
    const { ask } = await loadGuest(probe, {}, { maxWorkers: 1 });
    const first = await ask('remember', grow);
    expect(first.message).toMatch(/^0 0 0 \d+$/);
    expect(await ask('remember', grow)).toEqual(first);
    await ask('remember', !grow);
    await ask('trap');
    expect(await ask('remember', grow, { policy: 'other' })).toEqual(first);
  });

  test('logs are capped, and dropped for a Secret', async () => {
    const { ask, logs } = await loadGuest(probe);
    await ask('chatter', null, { confidential: true });
    expect(logs).toEqual([]);
    await ask('chatter');
    expect(logs).toEqual(Array(100).fill({ level: 'info', message: 'x'.repeat(2048) }));
  });
});

describe('threads', () => {
  test('an endless loop ends at 2 s, while the same policy answers others', async () => {
    const { ask } = await loadGuest(probe);
    const order: string[] = [];
    const looping = ask('loop').finally(() => order.push('loop'));
    expect(await ask('allow').finally(() => order.push('allow'))).toEqual({ accepted: true });
    expect(await looping).toEqual({
      fault: 'the guest ran past its deadline of 2 s',
      doubt: 'the guest ran past its deadline of 2 s',
    });
    expect(order).toEqual(['allow', 'loop']);
    expect(await ask('allow')).toEqual({ accepted: true });
  });

  test('a looping policy takes neither every thread nor the whole queue', async () => {
    const { ask, runner } = await loadGuest(probe, { timeoutEvalSeconds: 3 }, { maxWorkers: 2, maxQueued: 4 });
    const running = ask('loop');
    const waiting = [ask('allow'), ask('allow')];
    await expect(ask('allow')).rejects.toMatchObject({ reason: 'overloaded' });
    expect(await ask('allow', null, { policy: 'other' })).toEqual({ accepted: true });
    expect([runner.workers, runner.queued]).toEqual([2, 2]);
    expect(await running).toMatchObject({ fault: 'the guest ran past its deadline of 3 s' });
    expect(await Promise.all(waiting)).toEqual([{ accepted: true }, { accepted: true }]);
  });

  test('a call leaves the queue when its caller stops waiting', async () => {
    const { ask, runner } = await loadGuest(probe, {}, { maxWorkers: 1 });
    const running = ask('loop');
    await expect(ask('allow', null, { timeoutMs: 20 })).rejects.toMatchObject({ reason: 'timeout' });
    expect(runner.queued).toBe(0);
    await running;
  });

  test('there are threads only while a policy is loaded or a call runs', async () => {
    const idle = createWasmRunner({ workerUrl });
    await idle.load([], new Map());
    expect(idle.workers).toBe(0);

    const { ask, runner, loaded, policies, modules } = await loadGuest(probe);
    const next = await runner.load(policies, modules);
    const inFlight = ask('allow');
    loaded.dispose();
    next.dispose();
    expect(await inFlight).toEqual({ accepted: true });
    await until(() => runner.workers === 0);
    await expect(ask('allow')).rejects.toThrow('is not loaded');
  });

  test('a load fails when no thread can start, or a module is absent', async () => {
    const options = { workerUrl: new URL('absent.js', workerUrl) };
    await expect(loadGuest(probe, {}, options)).rejects.toThrow('no worker thread can start');
    const { runner, policies } = await loadGuest(probe);
    await expect(runner.load(policies, new Map())).rejects.toThrow('the module of the Wasm policy other is missing');
  });
});

describe('host calls', () => {
  test('tracing/log reaches the log at its level', async () => {
    const { ask, logs } = await loadGuest(probe);
    const payload = { level: 'warning', message: 'look' };
    expect(await ask('host', { namespace: 'tracing', operation: 'log', payload })).toEqual({
      accepted: true,
      message: '',
    });
    expect(logs).toEqual([{ level: 'warn', message: JSON.stringify(payload) }]);
  });

  test.each([
    [{ namespace: 'oci', operation: 'v2/verify' }, 'the host call oci/v2/verify cannot be made here'],
    [{ namespace: 'net', operation: 'v2/connect' }, 'Usher does not provide the host call net/v2/connect'],
    [{ binding: 'other', namespace: 'tracing', operation: 'log' }, 'unknown binding: other'],
  ])('%j gets a host error', async (call, message) => {
    const { ask } = await loadGuest(probe);
    expect(await ask('host', call)).toEqual({ accepted: false, message });
  });

  test('certificates are checked against a chain and a time', async () => {
    const { ask } = await loadGuest(probe);
    const [ours, theirs] = await Promise.all([makeCertificates(), makeCertificates()]);
    const pem = (text: string) => ({ encoding: 'Pem', data: [...Buffer.from(text)] });
    const check = async (fields: object) => {
      const payload = { cert: pem(ours.cert), cert_chain: [pem(ours.ca)], not_after: null, ...fields };
      const { accepted, message } = await ask('host', {
        namespace: 'crypto',
        operation: 'v1/is_certificate_trusted',
        payload,
      });
      return accepted ? JSON.parse(message) : message;
    };
    const refused = (reason: RegExp) => ({ trusted: false, reason: expect.stringMatching(reason) });

    expect(await check({})).toEqual({ trusted: true, reason: '' });
    const der = { encoding: 'Der', data: [...new X509Certificate(ours.cert).raw] };
    expect(await check({ cert: der })).toEqual({ trusted: true, reason: '' });
    expect(await check({ cert_chain: [pem(theirs.ca)] })).toEqual(refused(/not trusted by/));
    expect(await check({ cert_chain: null })).toEqual(refused(/not trusted by/));
    expect(await check({ cert_chain: [] })).toEqual(refused(/not trusted by/));
    expect(await check({ not_after: '2200-01-01T00:00:00Z' })).toEqual(refused(/after its expiration/));
    expect(await check({ not_after: '2001-01-01T00:00:00+02:00' })).toEqual(refused(/before its validity/));
    expect(await check({ not_after: 'tomorrow' })).toMatch(/RFC 3339/);
    expect(await check({ cert: pem('nonsense') })).toMatch(/neither valid PEM/);
  });
});
