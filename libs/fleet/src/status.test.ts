import { createMemoryBus } from '@usher/bus';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import type { Entry } from './entry.ts';
import { HEARTBEATS, type Heartbeat } from './messages.ts';
import { keepRoster } from './roster.ts';
import { describeFleet } from './status.ts';
import { keepTallies } from './trials/book.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Members are named by role and suffix. Their heartbeats are those of release 0.1 unless a test adds to them. */
function fleet(...ids: string[]) {
  const bus = createMemoryBus();
  const roster = keepRoster(bus);
  const running = new Map<string, Heartbeat>();
  let starts = 0;
  const start = (id: string, more: object = {}) =>
    running.set(id, { id, role: id.split('-')[0], instance: `${starts++}`, version: 'live', ...more } as Heartbeat);
  ids.forEach((id) => start(id));
  async function after(seconds: number) {
    for (let second = 0; second < seconds; second++) {
      running.forEach((heartbeat) => bus.publish(HEARTBEATS, heartbeat));
      await vi.advanceTimersByTimeAsync(1000);
    }
    const { healthy, problems, members } = describeFleet({ version: 'live' } as Entry, roster.all(), { tallies: keepTallies(bus, () => undefined) });
    expect(healthy).toBe(problems.length === 0);
    return { problems: problems.map(({ kind, message }) => `${kind} ${message}`), ids: members.map(({ id }) => id) };
  }
  return { start, kill: (id: string) => running.delete(id), after };
}

test('a newcomer replaces one killed member of its role, and no more', async () => {
  const { start, kill, after } = fleet('watcher', 'evaluator-a', 'evaluator-b', 'evaluator-c');
  expect((await after(1)).problems).toEqual([]);
  ['evaluator-a', 'evaluator-b'].forEach(kill);
  start('sandbox');
  expect((await after(5)).problems).toEqual(['lost evaluator-a and 1 more: no heartbeat for 6 s']);
  start('evaluator-d');
  expect((await after(1)).ids).toEqual(['evaluator-b', 'evaluator-c', 'evaluator-d', 'sandbox', 'watcher']);
  start('evaluator-b');
  expect((await after(1)).problems).toEqual([]);
});

test('a member that restarts under its name replaces only itself', async () => {
  const { start, kill, after } = fleet('watcher', 'evaluator-a', 'evaluator-b');
  await after(1);
  kill('evaluator-a');
  start('evaluator-b');
  expect(await after(5)).toEqual({
    problems: ['lost evaluator-a: no heartbeat for 6 s'],
    ids: ['evaluator-a', 'evaluator-b', 'watcher'],
  });
});

test('a crash loop under ever new names leaves no ghost', async () => {
  const { start, kill, after } = fleet('watcher', 'evaluator-0');
  for (let turn = 1; turn <= 8; turn++) {
    await after(2);
    kill(`evaluator-${turn - 1}`);
    start(`evaluator-${turn}`);
  }
  expect(await after(5)).toEqual({ problems: [], ids: ['evaluator-8', 'watcher'] });
});

test("members' problems and needs count while they are heard, and malformed ones never", async () => {
  const { start, kill, after } = fleet('watcher');
  const health = {
    problems: [{ kind: 'state-dir', message: 'read-only' }, { kind: 'a"label', message: '' }, null],
    needs: [{ role: 'sandbox', by: 'the policy p' }],
    notices: 'text',
  };
  start('evaluator-a', health);
  start('evaluator-b', health);
  expect((await after(1)).problems).toEqual([
    'missing-role no sandbox is running, and the policy p needs one',
    'state-dir evaluator-a and 1 more: read-only',
  ]);
  ['evaluator-a', 'evaluator-b'].forEach(kill);
  expect((await after(5)).problems).toEqual([
    'missing-role no evaluator is running, and every review needs one',
    'lost evaluator-a and 1 more: no heartbeat for 6 s',
  ]);
});
