import { expect, test } from 'vitest';
import type { Entry } from '../entry.ts';
import { versionNamed } from './naming.ts';

/** The latest first, each as `version` or `version/base`. */
function entryOf(...activations: string[]): Entry {
  const history = activations.map((each) => each.split('/')).map(([version, base]) => ({ version, base }));
  return { version: history[0]?.version, history } as unknown as Entry;
}

test.each([
  ['the version before', entryOf('c', 'b', 'a'), 'b'],
  ['the version that a rollback left', entryOf('a', 'b', 'a'), 'b'],
  ['the last with other files, whatever changed in the cluster', entryOf('z/b', 'y/b', 'x/a', 'w/a'), 'x'],
])('"previous" is %s', (_, entry, version) => {
  expect(versionNamed('previous', entry)).toBe(version);
});

test.each([undefined, entryOf('a'), entryOf('y/a', 'x/a')])('"previous" needs other files in the history', (entry) => {
  expect(() => versionNamed('previous', entry)).toThrow('no earlier version of the files is stored');
});
