import { expect, test } from 'vitest';
import { leaseMemory } from './memories.ts';

const LIMITS = { initial: 1, maximum: 4096 };

test('a released memory comes back with every byte wiped, and to one holder only', () => {
  const first = leaseMemory(LIMITS, 0);
  new Uint8Array(first.memory.buffer).fill(0xff);
  first.release();
  const { memory } = leaseMemory(LIMITS, 0);
  expect(memory).toBe(first.memory);
  expect(new Uint8Array(memory.buffer).some((byte) => byte !== 0)).toBe(false);
  expect(leaseMemory(LIMITS, 0).memory).not.toBe(memory);
});

test('a memory that has grown, or has a maximum of its own, does not come back', () => {
  for (const [limits, pages] of [
    [LIMITS, 1],
    [{ initial: 1, maximum: 8 }, 0],
  ]) {
    const { memory, release } = leaseMemory(limits, 0);
    memory.grow(pages);
    release();
    expect(leaseMemory(LIMITS, 0).memory).not.toBe(memory);
  }
});
