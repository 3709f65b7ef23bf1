import { defineCall } from '@usher/bus';
import { describe, expect, test } from 'vitest';
import { callVersion } from './calls/routing.ts';
import { readEntry } from './entry.ts';
import { ACTIVATE, ANNOUNCEMENTS } from './messages.ts';
import { KEPT_VERSIONS } from './publisher/history.ts';
import { fetchStatus } from './operator.ts';
import { NO_KEYS, seal } from './signing.ts';
import { digestOf } from './snapshot.ts';
import { simulateFleet, snapshotOf } from './test-support/fleet.ts';
import { HOLD_MS, PREPARE_MS, SILENCE_MS } from './timing.ts';

describe('an evaluator', () => {
  test('has nothing before the first version, and then answers without a promise', async () => {
    const fleet = simulateFleet();
    const evaluator = await fleet.member('evaluator');
    expect(evaluator.current()).toBeUndefined();
    expect(evaluator.unready()).toContain('no configuration');
    const watcher = await fleet.watcher('w', 'one');
    await watcher.edit('two');
    expect(evaluator.current()).toMatchObject({ compiled: 'two', version: snapshotOf('two').version });
    expect(evaluator.unready()).toBeUndefined();
  });

  test('that misses every announcement never answers from the old version', async () => {
    const fleet = simulateFleet();
    const [hearing, deaf] = [await fleet.member('evaluator'), await fleet.member('evaluator')];
    const watcher = await fleet.watcher('w', 'one');
    deaf.faults.deaf = true;
    await watcher.edit('two');
    await fleet.pass(PREPARE_MS + 2 * HOLD_MS + 100);
    expect(await hearing.answer()).toBe('one');
    while ((await hearing.answer()) === 'one') await fleet.pass(10);
    expect(await deaf.answer()).toBe('two');
  });

  test('that reaches the store but not the watcher never answers from the old version', async () => {
    const fleet = simulateFleet();
    const [heard, unheard] = [await fleet.member('evaluator'), await fleet.member('evaluator')];
    unheard.faults.deaf = unheard.faults.mute = true;
    const watcher = await fleet.watcher('w', 'one');
    await watcher.edit('two');
    await fleet.pass(HOLD_MS);
    while ((await heard.answer()) === 'one') await fleet.pass(10);
    expect(await unheard.answer()).toBe('two');

    // Once it has gone, its mark holds up no swap.
    unheard.faults.down = true;
    await fleet.pass(2 * SILENCE_MS);
    await watcher.edit('three');
    expect(heard.current()).toMatchObject({ compiled: 'three' });
  });

  test('that is left holding follows the entry, even if the commit comes late and unannounced', async () => {
    const fleet = simulateFleet();
    const evaluator = await fleet.member('evaluator');
    const watcher = await fleet.watcher('w', 'one');
    fleet.bus.subscribe(ANNOUNCEMENTS, ({ payload }) => (watcher.faults.down ||= payload.includes('"hold"')));
    await watcher.edit('two');
    const queued = evaluator.current();
    expect(queued).toBeInstanceOf(Promise);
    await fleet.pass(HOLD_MS);
    expect((await queued)?.compiled).toBe('one');

    const { entry, revision } = await readEntry(fleet.bus, NO_KEYS);
    const { sealed: _, committing, ...rest } = entry!;
    const committed = { ...rest, version: committing, sequence: rest.sequence + 1, serial: rest.serial + 1 };
    await fleet.bus.values.put('live', JSON.stringify(seal(NO_KEYS, 'entry', committed)), revision);
    expect(await evaluator.answer()).toBe('two');
  });

  test('that cannot load the live version refuses reviews until it can', async () => {
    const fleet = simulateFleet();
    let broken = true;
    const evaluator = await fleet.member(
      'evaluator',
      {},
      (name) => broken && name === 'two' && Promise.reject(new Error('no')),
    );
    const watcher = await fleet.watcher('w', 'one');
    evaluator.faults.down = true;
    await watcher.edit('two');
    await fleet.pass(2 * SILENCE_MS);
    expect(await evaluator.answer()).toBe('one');
    evaluator.faults.down = false;
    await fleet.pass(1000);
    expect(evaluator.current()).toBeUndefined();
    expect(evaluator.unready()).toMatch(/cannot load version \w{12}: no/);
    broken = false;
    await fleet.pass(1000);
    expect(await evaluator.answer()).toBe('two');
  });

  test('that returns to a lost store answers at once, and follows the watcher that refills it', async () => {
    const fleet = simulateFleet();
    const evaluator = await fleet.member('evaluator');
    const watcher = await fleet.watcher('w', 'one');
    const answerAfterLoss = async () => {
      await fleet.bus.values.put('live', '', (await fleet.bus.values.get('live'))!.revision);
      evaluator.faults.reconnect();
      return { ...evaluator.current() };
    };
    evaluator.faults.down = true;
    await watcher.edit('two');
    await fleet.pass(2 * SILENCE_MS);
    expect(await answerAfterLoss()).toMatchObject({ compiled: 'one' });
    await fleet.pass(2000);
    expect(await evaluator.answer()).toBe('two');

    watcher.faults.down = true;
    for (let restart = 0; restart < 10; restart++) {
      expect(await answerAfterLoss()).toMatchObject({ compiled: 'two' });
      await fleet.pass(1000);
    }
  });

  test('that is cut off serves on, or until --max-staleness', async () => {
    const fleet = simulateFleet();
    const [lax, strict] = [await fleet.member('evaluator'), await fleet.member('evaluator', { maxStaleness: 20_000 })];
    await fleet.watcher('w', 'one');
    lax.faults.down = strict.faults.down = true;
    await fleet.pass(18_000);
    expect([await lax.answer(), await strict.answer()]).toEqual(['one', 'one']);
    await fleet.pass(3000);
    expect([await lax.answer(), await strict.answer()]).toEqual(['one', undefined]);
  });
});

test('a member of an unknown role votes, follows and is listed', async () => {
  const fleet = simulateFleet();
  const evaluator = await fleet.member('evaluator');
  const stranger = await fleet.member('stranger', {}, (name) => name === 'bad' && Promise.reject(new Error('no')));
  const watcher = await fleet.watcher('w', 'one');
  await watcher.edit('bad');
  expect(watcher.publisher.problem).toContain('stranger stranger refused');
  await watcher.edit('two');
  expect([await evaluator.answer(), await stranger.answer()]).toEqual(['two', 'two']);
  expect((await fetchStatus(fleet.bus)).members).toContainEqual(
    expect.objectContaining({ role: 'stranger', state: 'current' }),
  );
});

test('a call goes to the dispatcher that has its version, not to one that was left behind', async () => {
  const fleet = simulateFleet();
  const CALL = defineCall<{ version: string }, string>('usher.dispatch.test');
  const refuseTwo = (name: string) => name === 'two' && Promise.reject(new Error('no'));
  const [current, behind] = [await fleet.member('dispatcher'), await fleet.member('dispatcher', {}, refuseTwo)];
  for (const member of [current, behind]) member.serve(CALL, ({ version }) => member.use(version, (name) => name));
  const watcher = await fleet.watcher('w', 'one');
  behind.faults.down = true;
  await watcher.edit('two');
  await fleet.pass(2 * SILENCE_MS);
  behind.faults.reconnect();
  await fleet.pass(1000);

  const [request, options] = [{ version: snapshotOf('two').version }, { timeoutMs: 1000 }];
  for (let turn = 0; turn < 2; turn++) expect(await callVersion(fleet.bus, CALL, request, options)).toBe('two');
  // The first release calls on the plain subject.
  for (let turn = 0; turn < 2; turn++) expect(await fleet.bus.request(CALL, request, options)).toBe('two');
});

test('a dispatcher keeps a version while a request has it pinned, however many follow', async () => {
  const fleet = simulateFleet();
  const [evaluator, dispatcher] = [await fleet.member('evaluator'), await fleet.member('dispatcher')];
  const watcher = await fleet.watcher('w', 'first');
  const first = (await evaluator.current())!;
  const release = first.pin();
  for (let number = 0; number < 3 * KEPT_VERSIONS; number++) await watcher.edit(`${number}`);
  await fleet.pass(60_000);
  expect(await dispatcher.use(first.version, (name) => name)).toBe('first');
  release();
  await fleet.pass(3000);
  expect([evaluator.held.size, dispatcher.held.size]).toEqual([1, 1]);
  await expect(dispatcher.use(first.version, (name) => name)).rejects.toThrow('not one of the recent');
});

test('a thousand reloads leave one compiled version, a bounded entry and a pruned store', async () => {
  const fleet = simulateFleet();
  const sandbox = await fleet.member('sandbox');
  const watcher = await fleet.watcher('w', 'first');
  for (let number = 0; number < 1000; number++) {
    const modules = [Buffer.from('shared'), Buffer.from(`own ${number}`)];
    await watcher.edit(`${number}`, new Map(modules.map((bytes) => [digestOf(bytes), bytes])));
  }
  await fleet.pass(2000);
  expect([...sandbox.held]).toEqual(['999']);
  expect(await fleet.bus.objects.list()).toHaveLength(2 * KEPT_VERSIONS + 1);
  expect((await fleet.bus.values.get('live'))!.value.length).toBeLessThan(8000);
});

test('a snapshot that has gone from the store is put back for a member that needs it', async () => {
  const fleet = simulateFleet();
  await fleet.watcher('w', 'one');
  await fleet.bus.objects.put(snapshotOf('one').version, snapshotOf('other').document);
  const evaluator = await fleet.member('evaluator');
  expect(evaluator.unready()).toContain('does not match its digest');
  await fleet.pass(4000);
  expect(await evaluator.answer()).toBe('one');
});

test('a request for an activation works only once', async () => {
  const fleet = simulateFleet();
  const watcher = await fleet.watcher('w', 'one');
  await watcher.edit('two');
  const { version } = snapshotOf('one');
  const request = seal(NO_KEYS, 'activation', { version, serial: (await readEntry(fleet.bus, NO_KEYS)).entry!.serial });
  expect(await fleet.bus.request(ACTIVATE, request, { timeoutMs: 1000 })).toEqual({ version });
  await watcher.edit('three');
  expect(await fleet.bus.request(ACTIVATE, request, { timeoutMs: 1000 })).toEqual({ retry: true });
});
