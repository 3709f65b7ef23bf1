import { describe, expect, test } from 'vitest';
import { readEntry, type Activation, type Entry } from '../entry.ts';
import { requestActivation, requestPromotion } from '../operator.ts';
import { NO_KEYS } from '../signing.ts';
import { simulateFleet, snapshotOf } from '../test-support/fleet.ts';
import { openTally, Sum, type ChangeGroup } from '../trials/tally.ts';
import { activate, KEPT_ACTIVATIONS, KEPT_VERSIONS } from './history.ts';

const SHADOW = { rollout: 'shadow' } as const;
const AUTOMATIC = { ...SHADOW, promoteAfter: 60_000, promoteMinReviews: 10 };
const versionOf = (name: string) => snapshotOf(name).version;

async function withCandidate(options: object = SHADOW) {
  const fleet = simulateFleet();
  const evaluator = await fleet.member('evaluator');
  const watcher = await fleet.watcher('w', 'one', options);
  await watcher.edit('two');
  const state = async (member = evaluator) => [await member.answer(), member.candidate()?.compiled];
  const tally = (member = evaluator) => openTally(member.context, member.candidate()!.trial);
  return { ...fleet, startWatcher: fleet.watcher, evaluator, watcher, state, tally };
}

describe('a candidate', () => {
  test('is replaced by a later edit, and withdrawn by a revert', async () => {
    const { watcher, evaluator, state, pass, bus } = await withCandidate();
    expect(await state()).toEqual(['one', 'two']);
    await watcher.edit('three');
    await pass(2000);
    expect(await state()).toEqual(['one', 'three']);
    expect([...evaluator.held]).toEqual(['one', 'three']);
    await expect(requestPromotion(bus, NO_KEYS, versionOf('one'))).rejects.toThrow('the candidate is');
    await watcher.edit('one');
    expect(await state()).toEqual(['one', undefined]);
    expect(await bus.objects.list()).toEqual([versionOf('one')]);
    await expect(requestPromotion(bus, NO_KEYS)).rejects.toThrow('there is no candidate');
  });

  test('outlasts its watcher, and a standby with older files leaves it alone', async () => {
    const { watcher, startWatcher, state, evaluator, pass, bus } = await withCandidate();
    const { trial } = evaluator.candidate()!;
    const stale = await startWatcher('stale', 'one', SHADOW);
    watcher.faults.down = true;
    await pass(10_000);
    expect(stale.publisher.leads).toBe(true);
    stale.faults.down = true;
    await startWatcher('next', 'two', SHADOW);
    expect([await state(), evaluator.candidate()?.trial]).toEqual([['one', 'two'], trial]);
    await requestPromotion(bus, NO_KEYS);
    await pass();
    expect(await state()).toEqual(['two', undefined]);
  });

  test('follows a change in the cluster, which goes live at once, without a break in its trial', async () => {
    const { watcher, evaluator, state, pass } = await withCandidate();
    const { trial, version } = evaluator.candidate()!;
    watcher.publisher.offerParameters(async () => [{ apiVersion: 'v1', kind: 'ConfigMap', error: 'forbidden' }]);
    await pass(2000);
    const live = (await evaluator.current())!.version;
    expect([live, evaluator.candidate()?.version]).toEqual([
      expect.not.stringMatching(versionOf('one')),
      expect.not.stringMatching(version),
    ]);
    expect([await state(), evaluator.candidate()?.beside]).toEqual([['one', 'two'], live]);
    expect(new Set(evaluator.trials)).toEqual(new Set([trial]));
  });

  test('is withdrawn by a revert that was made while no watcher ran', async () => {
    const { watcher, startWatcher, state } = await withCandidate();
    watcher.faults.down = true;
    await startWatcher('next', 'one', SHADOW);
    expect(await state()).toEqual(['one', undefined]);
  });

  test('that is still compiling does not delay a rollback, which drops it for good', async () => {
    const { watcher, startWatcher, member, state, pass, bus } = await withCandidate(AUTOMATIC);
    await requestPromotion(bus, NO_KEYS);
    await member('evaluator', {}, (name) => name === 'slow' && new Promise((done) => setTimeout(done, 5000)));
    await watcher.edit('slow');
    await requestActivation(bus, NO_KEYS, versionOf('one'));
    await pass();
    expect(await state()).toEqual(['one', undefined]);
    watcher.faults.down = true;
    await startWatcher('next', 'slow', AUTOMATIC);
    expect(await state()).toEqual(['one', undefined]);
    const { history } = (await readEntry(bus, NO_KEYS)).entry!;
    expect(history.map(({ cause }) => cause)).toEqual(['activate', 'promote', 'files']);
  });

  test('that a member cannot load is its problem, and is refused at the promotion', async () => {
    const { member, state, bus } = await withCandidate();
    const picky = await member('evaluator', {}, (name) => name === 'two' && Promise.reject(new Error('too new')));
    expect(picky.context.health.read().problems).toMatchObject([
      { kind: 'candidate', message: expect.stringContaining('too new') },
    ]);
    expect(await requestPromotion(bus, NO_KEYS)).toMatchObject({ refusal: { reason: 'too new' } });
    expect([await state(), await state(picky)]).toEqual([
      ['one', 'two'],
      ['one', undefined],
    ]);
  });
});

describe('--promote-after', () => {
  test('waits for its time, for enough reviews, and for every evaluator', async () => {
    const { state, tally, member, pass } = await withCandidate(AUTOMATIC);
    const own = tally();
    own.add({ reviews: 9, changed: 9, newlyAllowed: 9 });
    await pass(120_000);
    expect(await state()).toEqual(['one', 'two']);
    const other = await member('evaluator');
    own.add({ reviews: 1 });
    await pass(10_000);
    expect(await state()).toEqual(['one', 'two']);
    tally(other);
    await pass(3000);
    expect(await state()).toEqual(['two', undefined]);
  });

  test('starts afresh for each candidate', async () => {
    const { state, tally, watcher, pass } = await withCandidate(AUTOMATIC);
    tally().add({ reviews: 100, newlyDenied: 1 });
    await pass(50_000);
    await watcher.edit('three');
    tally().add({ reviews: 100 });
    await pass(55_000);
    expect(await state()).toEqual(['one', 'three']);
    await pass(10_000);
    expect(await state()).toEqual(['three', undefined]);
  });

  test.each([
    ['one new denial', { newlyDenied: 1 }],
    [
      'one new call that was left out',
      { changes: [{ policy: 'signed', namespace: '', type: 'call-added', count: 1, examples: [] }] },
    ],
  ])('remembers %s when its evaluator and the watcher have both gone', async (_, found) => {
    const { state, tally, watcher, startWatcher, evaluator, member, pass } = await withCandidate(AUTOMATIC);
    tally().add({ reviews: 100, ...found });
    await pass(3000);
    watcher.faults.down = evaluator.faults.down = true;
    await startWatcher('next', 'two', AUTOMATIC);
    const next = await member('evaluator');
    tally(next).add({ reviews: 100 });
    await pass(120_000);
    expect(await state(next)).toEqual(['one', 'two']);
  });
});

test('neither a busy cluster nor many rollbacks push a version out of the history', () => {
  let entry: Entry | undefined;
  const add = (version: string, cause: Activation['cause'], base?: string) =>
    (entry = activate(entry, { version, base, cause, time: '', watcher: 'w' }) as Entry);
  for (let number = 0; number <= KEPT_VERSIONS; number++) add(`v${number}`, 'files');
  for (let turn = 0; turn < 40; turn++) add(`v${9 + (turn % 2)}`, 'activate');
  for (let turn = 0; turn < 40; turn++) add(`c${turn}`, 'cluster', 'v10');
  const { history } = entry!;
  expect(history).toHaveLength(KEPT_ACTIVATIONS);
  expect(history[0]?.version).toBe('c39');
  expect(new Set(history.map(({ version, base }) => base ?? version)).size).toBe(KEPT_VERSIONS);
});

test('a tally stays small however many namespaces and policies change, and loses no count', () => {
  const sum = new Sum();
  const example = { time: '', operation: 'CREATE', kind: 'Pod', before: [], after: [] };
  for (let index = 0; index < 5000; index++) {
    const group = { policy: `p${index % 1000}`, namespace: `n${index}`, type: 'denied', description: '' };
    sum.add({ changes: [{ ...group, count: 1, examples: [example] } satisfies ChangeGroup] });
  }
  const { changes } = sum.findings;
  expect(changes.length).toBeLessThan(500);
  expect(changes.reduce((total, { count }) => total + count, 0)).toBe(5000);
});
