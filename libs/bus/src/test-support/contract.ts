import { randomBytes } from 'node:crypto';
import { until } from '@usher/testing';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { defineCall, defineTopic, type Bus } from '../bus.ts';
import { BusCanceled, BusTimeout, BusUnavailable, NoResponders, RemoteError, WriteConflict } from '../errors.ts';

const NEWS = defineTopic<unknown>('usher.test.news');
const ECHO = defineCall<unknown, unknown>('usher.test.echo');
const PATIENT = { timeoutMs: 30_000 };

/** A read of the store is a round trip, so the server has every earlier subscription once it ends. */
const flush = (...buses: Bus[]) => Promise.all(buses.map((bus) => bus.values.get('flush')));

/** What both buses must do alike. `open` gives three ends of one new, empty bus. */
export function busContract(open: () => Promise<[Bus, Bus, Bus]>): void {
  let a: Bus, b: Bus, c: Bus;
  beforeEach(async () => void ([a, b, c] = await open()));
  afterEach(() => Promise.all([a, b, c].map((bus) => bus.close())));

  test('every subscriber gets each message in order, the sender too, until it unsubscribes', async () => {
    const [atA, atB]: unknown[][] = [[], []];
    a.subscribe(NEWS, (message, headers) => atA!.push([message, headers]));
    const unsubscribe = b.subscribe(NEWS, (message) => atB!.push(message));
    await flush(a, b);
    a.publish(NEWS, 1, { traceparent: 'x' });
    a.publish(NEWS, 2);
    expect(atA).toEqual([]);
    await until(() => atB!.length === 2);
    unsubscribe();
    a.publish(NEWS, 3);
    await until(() => atA!.length === 3);
    await flush(b);
    expect(atA).toEqual([
      [1, { traceparent: 'x' }],
      [2, {}],
      [3, {}],
    ]);
    expect(atB).toEqual([1, 2]);
  });

  test('a listener that throws harms no later message', async () => {
    const seen: unknown[] = [];
    b.subscribe(NEWS, (message) => {
      seen.push(message);
      throw new Error('bad');
    });
    await flush(b);
    a.publish(NEWS, 1);
    a.publish(NEWS, 2);
    await until(() => seen.length === 2);
  });

  test('values arrive unharmed', async () => {
    b.serve(ECHO, (request, { headers }) => ({ request, headers }));
    await flush(b);
    const odd = JSON.parse('{"__proto__": {"a": null}, "": [], "text": "\\u0000 \\ud83d\\ude00 \\r\\n"}');
    const request = { odd, large: 9007199254740993n };
    const reply = await a.request(ECHO, request, { ...PATIENT, headers: { tracestate: 'a=b' } });
    expect(reply).toEqual({ request, headers: { tracestate: 'a=b' } });
    expect(Object.keys((reply as { request: typeof request }).request.odd)).toContain('__proto__');
  });

  test('each request is answered by one server of the group, and all of them get work', async () => {
    const handled: string[] = [];
    for (const [name, bus] of Object.entries({ b, c })) bus.serve(ECHO, (request) => (handled.push(name), request));
    await flush(b, c);
    const numbers = Array.from({ length: 60 }, (_, index) => index);
    expect(await Promise.all(numbers.map((each) => a.request(ECHO, each, PATIENT)))).toEqual(numbers);
    expect(handled).toHaveLength(60);
    expect(new Set(handled).size).toBe(2);
  });

  test('7 MB cross in both directions, side by side, and in a published message', async () => {
    const texts = ['a', 'b', 'c', 'd'].map((letter) => `${letter}é${randomBytes(3_500_000).toString('hex')}`);
    let handled = 0;
    let published: unknown;
    for (const bus of [b, c]) bus.serve(ECHO, (request) => (handled++, `${request}!`));
    b.subscribe(NEWS, (message) => (published = message));
    await flush(b, c);
    const replies = await Promise.all(texts.map((text) => a.request(ECHO, text, PATIENT)));
    expect(replies.map((reply, index) => reply === `${texts[index]}!`)).toEqual([true, true, true, true]);
    expect(handled).toBe(4);
    a.publish(NEWS, texts[0]);
    await until(() => published === texts[0]);
  });

  test('each failure has its own class', async () => {
    await expect(a.request(ECHO, 1, PATIENT)).rejects.toBeInstanceOf(NoResponders);
    b.serve(ECHO, (request) => (request === 'hang' ? new Promise(() => {}) : Promise.reject(new Error('two\nlines'))));
    await flush(b);
    const failure = await a.request(ECHO, 1, PATIENT).catch((error) => error);
    expect(failure).toBeInstanceOf(RemoteError);
    expect(failure).toMatchObject({ message: 'two\nlines', subject: ECHO.subject });
    await expect(a.request(ECHO, 'hang', { timeoutMs: 20 })).rejects.toBeInstanceOf(BusTimeout);
    await expect(a.request(ECHO, 1, { ...PATIENT, signal: AbortSignal.abort() })).rejects.toBeInstanceOf(BusCanceled);
    await a.close();
    await expect(a.request(ECHO, 1, PATIENT)).rejects.toBeInstanceOf(BusUnavailable);
  });

  test("cancellation and a timeout both abort the server's signal", async () => {
    const signals: AbortSignal[] = [];
    b.serve(ECHO, (_, { signal }) => new Promise(() => signals.push(signal)));
    await flush(b);
    const controller = new AbortController();
    const canceled = a.request(ECHO, 1, { timeoutMs: 600_000, signal: controller.signal });
    await until(() => signals.length === 1);
    expect(signals[0]!.aborted).toBe(false);
    controller.abort();
    await expect(canceled).rejects.toBeInstanceOf(BusCanceled);
    await until(() => signals[0]!.aborted);
    await expect(a.request(ECHO, 1, { timeoutMs: 50 })).rejects.toBeInstanceOf(BusTimeout);
    await until(() => signals[1]?.aborted);
  });

  test('a server that leaves answers what it has taken, and gets no more', async () => {
    let finish: ((reply: string) => void) | undefined;
    const leave = b.serve(ECHO, () => new Promise((resolve) => (finish = resolve)));
    await flush(b);
    const reply = a.request(ECHO, 1, PATIENT);
    await until(() => finish);
    let left = false;
    const leaving = leave().then(() => (left = true));
    await flush(b);
    await expect(a.request(ECHO, 2, PATIENT)).rejects.toBeInstanceOf(NoResponders);
    expect(left).toBe(false);
    finish!('done');
    expect(await reply).toBe('done');
    await leaving;
  });

  test('a value is written only over the revision that the writer names', async () => {
    expect(await a.values.get('key')).toBeUndefined();
    const first = await a.values.put('key', 'one', 0);
    await expect(b.values.put('key', 'late', 0)).rejects.toBeInstanceOf(WriteConflict);
    await a.values.put('other', 'between', 0);
    const second = await b.values.put('key', '', first);
    await expect(a.values.put('key', 'late', first)).rejects.toBeInstanceOf(WriteConflict);
    expect(await c.values.get('key')).toEqual({ value: '', revision: second });
  });

  test('objects are stored, replaced, listed and deleted', async () => {
    expect(await a.objects.list()).toEqual([]);
    expect(await a.objects.get('sha256:a')).toBeUndefined();
    const large = randomBytes(3_000_000);
    await a.objects.put('sha256:a', Buffer.from('old'));
    await a.objects.put('sha256:a', large);
    await a.objects.put('b.> *', new Uint8Array());
    expect(large.equals((await b.objects.get('sha256:a'))!)).toBe(true);
    expect(await b.objects.get('b.> *')).toHaveLength(0);
    expect((await b.objects.list()).sort()).toEqual(['b.> *', 'sha256:a']);
    await a.objects.delete('sha256:a');
    await a.objects.delete('missing');
    expect(await b.objects.list()).toEqual(['b.> *']);
    expect(await b.objects.get('sha256:a')).toBeUndefined();
  });
}
