import { beforeAll, expect, test } from 'vitest';
import { annotate, buildGo } from './test-support/build.ts';
import { loadGuest, resolveOne } from './test-support/policies.ts';

// A busy machine must not turn another fault into a deadline.
const PATIENT = { timeoutEvalSeconds: 30, timeoutSeconds: 30 };

let command: Uint8Array;
beforeAll(async () => void (command = annotate(await buildGo('command.go'), { executionMode: 'wasi' })));

test('a command judges its settings and a request, and its stderr is logged', async () => {
  expect((await resolveOne(command)).problems).toEqual([]);
  expect((await resolveOne(command, { settings: { refuse: 'not these' } })).problems).toMatchObject([
    { field: 'spec.settings', message: 'the module refuses its settings: not these' },
  ]);
  const { ask, logs } = await loadGuest(command, PATIENT);
  expect(await ask('web')).toEqual({ accepted: false, message: 'Go says no', code: 403 });
  expect(logs).toEqual([{ level: 'info', message: 'judging web' }]);
});

test('a large object passes through stdin and stdout whole', async () => {
  const { ask } = await loadGuest(command, PATIENT);
  const spec = { n: 9223372036854775807n, text: 'é'.repeat(500_000) };
  expect((await ask('echo', null, { object: { spec } })).mutatedObject.spec).toEqual(spec);
});

test('it has clocks and randomness, and no files or environment', async () => {
  const { ask } = await loadGuest(command, PATIENT);
  const started = Date.now();
  const [{ mutatedObject: first }, { mutatedObject: second }] = [await ask('surroundings'), await ask('surroundings')];
  expect(first).toMatchObject({
    args: ['policy.wasm', 'validate'],
    environment: 0,
    read: false,
    listed: false,
    slept: true,
  });
  expect(first.now).toBeGreaterThanOrEqual(started);
  expect(first.now).toBeLessThanOrEqual(Date.now());
  expect(first.random).not.toBe(second.random);
});

test('a host call returns 0 for success, and its reply or error arrives on stdin', async () => {
  const { ask } = await loadGuest(command, PATIENT);
  expect(await ask('host', { namespace: 'tracing', operation: 'log', payload: {} })).toEqual({
    accepted: true,
    message: '',
  });
  expect(await ask('host', { namespace: 'oci', operation: 'v1/verify', payload: {} })).toEqual({
    accepted: false,
    message: 'the host call oci/v1/verify cannot be made here',
  });
});

test.each([
  ['panic', /exited with code 2; it printed: panic: my own panic/, PATIENT],
  ['exit', /exited with code 3/, PATIENT],
  ['flood', /output is over the limit/, PATIENT],
  ['bomb', /of at most 256.*out of memory/, PATIENT],
  ['sleep', /past its deadline of 2 s/, {}],
])('%s is a fault with a cause, and the next call works', async (action, cause, spec) => {
  const { ask } = await loadGuest(command, spec);
  expect(await ask(action)).toMatchObject({ fault: expect.stringMatching(cause) });
  expect(await ask('web')).toMatchObject({ message: 'Go says no' });
});

test("a waPC guest from Go's c-shared mode is initialized", async () => {
  const reactor = await buildGo('reactor.go', '-buildmode=c-shared');
  expect((await resolveOne(reactor)).problems).toEqual([]);
  const { ask } = await loadGuest(reactor, PATIENT);
  expect(await ask('web')).toEqual({ accepted: false, message: 'the reactor says no' });
});
