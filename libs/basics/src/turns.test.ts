import { expect, test } from 'vitest';
import { nextTurn } from './turns.ts';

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
