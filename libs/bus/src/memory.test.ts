import { describe, expect, test } from 'vitest';
import { defineCall } from './bus.ts';
import { createMemoryBus } from './memory.ts';
import { busContract } from './test-support/contract.ts';

describe('the contract', () =>
  busContract(async () => {
    const bus = createMemoryBus();
    return [bus, bus, bus];
  }));

test('nothing is copied', async () => {
  const bus = createMemoryBus();
  const call = defineCall<object, object>('usher.test.echo');
  const value = {};
  bus.serve(call, (request) => request);
  expect(await bus.request(call, value, { timeoutMs: 30_000 })).toBe(value);
});

test.each(['usher.a b', 'usher.*', 'usher.>', 'usher.a\r\nPUB x', 'other.a'])('%j is no subject', (subject) => {
  expect(() => defineCall(subject)).toThrow('is not a subject');
});
