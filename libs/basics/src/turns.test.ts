import { expect, test } from 'vitest';
import { afterReading, nextTurn } from './turns.ts';

test('long works take turns, and other work runs between any two slices', async () => {
  let order = '';
  async function work(name: string) {
    for (let slice = 0; slice < 2; slice++) {
      await nextTurn();
      order += name;
      setImmediate(() => (order += '.'));
    }
  }
  await Promise.all(['a', 'b', 'c'].map(work));
  expect(order.replaceAll('.', '')).toBe('abcabc');
  expect(order).not.toMatch(/\w{3}/);
});

test('short work goes before a slice that was already waiting', async () => {
  const order = [];
  const slice = nextTurn().then(() => order.push('slice'));
  afterReading(() => order.push('short'));
  await slice;
  expect(order).toEqual(['short', 'slice']);
});
