import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { inBatches } from './log.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function batched() {
  const writes = [];
  return { writes, write: inBatches({ write: (text) => writes.push(text) }).write };
}

test('a line after a quiet spell goes out at once, and those that follow it go together', () => {
  const { writes, write } = batched();
  for (const line of ['a\n', 'b\n', 'c\n']) write(line);
  expect(writes).toEqual(['a\n']);
  vi.runAllTimers();
  write('d\n');
  expect(writes).toEqual(['a\n', 'b\nc\n', 'd\n']);
});

test('a burst does not pile up before the timer', () => {
  const { writes, write } = batched();
  const lines = Array.from({ length: 10_000 }, (_, index) => `line ${index}\n`);
  lines.forEach(write);
  vi.runAllTimers();
  expect(writes.join('')).toBe(lines.join(''));
  expect(Math.max(...writes.map((text) => text.length))).toBeLessThan(16 * 1024);
});
