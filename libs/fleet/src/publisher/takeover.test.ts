import { describe, expect, test } from 'vitest';
import { requestActivation } from '../operator.ts';
import { NO_KEYS } from '../signing.ts';
import { simulateFleet, snapshotOf } from '../test-support/fleet.ts';

/** A leader that has published `one` and then `two`. */
async function fleetAtTwo() {
  const fleet = simulateFleet();
  const evaluator = await fleet.member('evaluator');
  const leader = await fleet.watcher('w', 'one');
  await leader.edit('two');
  const activate = (name: string) => requestActivation(fleet.bus, NO_KEYS, snapshotOf(name).version);
  const later = () => fleet.pass(20_000).then(evaluator.answer);
  return { fleet, leader, activate, later };
}

describe('a watcher that starts alone', () => {
  test.each(['w', 'other'])('publishes superseded files, as %s', async (id) => {
    const { fleet, leader, later } = await fleetAtTwo();
    leader.faults.down = true;
    await fleet.watcher(id, 'one');
    expect(await later()).toBe('one');
  });

  test.each([
    ['w', 'three', 'one'],
    ['other', 'three', 'one'],
    ['other', 'two', 'two'],
  ])('after a rollback from three to one, as %s with the files %s, ends at %s', async (id, files, expected) => {
    const { fleet, leader, activate, later } = await fleetAtTwo();
    await leader.edit('three');
    await activate('one');
    leader.faults.down = true;
    await fleet.watcher(id, files);
    expect(await later()).toBe(expected);
  });

  test('keeps a rollback though a standby with old files has led meanwhile', async () => {
    const { fleet, leader, activate, later } = await fleetAtTwo();
    await leader.edit('three');
    const standby = await fleet.watcher('standby', 'one');
    await activate('two');
    leader.faults.down = true;
    expect(await later()).toBe('two');
    standby.faults.down = true;
    await fleet.watcher('other', 'three');
    expect(await later()).toBe('two');
  });
});

describe('a standby', () => {
  test.each([
    ['new', 'new'],
    ['one', 'two'],
  ])('that started with the files %s takes over and ends at %s', async (files, expected) => {
    const { fleet, leader, later } = await fleetAtTwo();
    await fleet.watcher('standby', files);
    expect(await later()).toBe('two');
    leader.faults.down = true;
    expect(await later()).toBe(expected);
  });

  test.each(['three', 'one'])('publishes an edit to %s that the leader does not see, and so in turn', async (name) => {
    const { fleet, leader, later } = await fleetAtTwo();
    const standby = await fleet.watcher('standby', 'two');
    await standby.edit(name);
    expect(await later()).toBe(name);
    await leader.edit('four');
    expect(await later()).toBe('four');
  });

  test('that sees edits late undoes neither a later edit nor a rollback', async () => {
    const { fleet, leader, activate, later } = await fleetAtTwo();
    const standby = await fleet.watcher('standby', 'two');
    for (const name of ['three', 'four']) await leader.edit(name);
    await standby.edit('three');
    expect(await later()).toBe('four');
    await activate('three');
    await standby.edit('four');
    expect(await later()).toBe('three');
  });

  test('and a leader with different edits agree in the end, though a swap outlasts its patience', async () => {
    const { fleet, leader } = await fleetAtTwo();
    const compiled: string[] = [];
    const slow = await fleet.member(
      'sandbox',
      {},
      (name) => new Promise((done) => setTimeout(done, 9000, compiled.push(name))),
    );
    const standby = await fleet.watcher('standby', 'two');
    await Promise.all([leader.edit('left'), standby.edit('right')]);
    await fleet.pass(90_000);
    const [final, count] = [await slow.answer(), compiled.length];
    await fleet.pass(90_000);
    expect(final).toMatch(/left|right/);
    expect([await slow.answer(), compiled.length]).toEqual([final, count]);
  });
});
