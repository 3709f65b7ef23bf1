import { podRequest } from '@usher/testing';
import { expect, it } from 'vitest';
import { pairingWrites } from './writes.ts';

const create = (metadata: { name?: string; generateName?: string; uid?: string }) =>
  podRequest({ metadata }, { name: metadata.name });
const update = (resourceVersion: string) =>
  podRequest(
    { metadata: { name: 'a' } },
    { operation: 'UPDATE', oldObject: { metadata: { name: 'a', resourceVersion } } },
  );
const [early, late] = [create({ name: 'a' }), create({ name: 'a', uid: '1' })];
const [unnamed, named] = [create({ generateName: 'a-' }), create({ generateName: 'a-', name: 'a-x', uid: '1' })];

it.each([
  [
    'both routes',
    1,
    [
      [early, 'mutate'],
      [late, 'validate'],
    ],
  ],
  [
    'one route, again and again',
    4,
    [
      [late, 'validate'],
      [late, 'validate'],
      [early, 'mutate'],
      [early, 'mutate'],
    ],
  ],
  [
    'the whole chain',
    2,
    [
      [early, 'admit'],
      [late, 'admit'],
    ],
  ],
  [
    'another object',
    2,
    [
      [create({ name: 'b' }), 'mutate'],
      [late, 'validate'],
    ],
  ],
  [
    "a controller's Pods at once",
    2,
    [
      [unnamed, 'mutate'],
      [unnamed, 'mutate'],
      [named, 'validate'],
      [named, 'validate'],
    ],
  ],
  ['creates with no route', 2, [[early], [late], [late]]],
  ['updates with no route', 2, [[update('1')], [update('1')], [update('2')], [update('2')]]],
] as const)('counts the writes of %s', (_, count, records) => {
  const writeOf = pairingWrites();
  expect(new Set(records.map(([request, route]) => writeOf(request, route))).size).toBe(count);
});
