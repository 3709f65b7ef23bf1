import { expect, it } from 'vitest';
import { mismatches } from './expectations.ts';

const actual = {
  args: ['a', 'b'],
  containers: [
    { name: 'app', image: 'app:1' },
    { name: 'proxy', image: 'proxy:1' },
  ],
};

it.each([
  [{}, []],
  [{ absent: null, containers: [{ name: 'proxy' }] }, []],
  [{ args: ['a'] }, ['args: expected ["a"], got ["a","b"]']],
  [{ constructor: 1 }, ['constructor: expected 1, got nothing']],
  [{ containers: [{ name: 'proxy', image: 'proxy:2' }] }, ['containers[0].image: expected "proxy:2", got "proxy:1"']],
  [{ containers: [{ name: 'proxy' }, { name: 'app' }] }, ['containers[1]: expected {"name":"app"}, got nothing']],
  [{ containers: [] }, [expect.stringContaining('containers: expected []')]],
])('compares %j', (expected, faults) => {
  expect(mismatches(expected, actual, [])).toEqual(faults);
});
