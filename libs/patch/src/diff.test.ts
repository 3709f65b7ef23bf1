import { expect, test } from 'vitest';
import { applyPatch, diff } from './index.ts';

const [app, log, proxy] = ['app', 'log', 'proxy'].map((name) => ({ name, image: `${name}:1`, args: ['-v'] }));

test('an item added in front of edited ones is one step, and each edit another', () => {
  expect(diff({ c: [app, log] }, { c: [proxy, { ...app, image: 'app:2' }, { ...log, args: [] }] })).toEqual([
    { op: 'add', path: '/c/0', value: proxy },
    { op: 'replace', path: '/c/1/image', value: 'app:2' },
    { op: 'remove', path: '/c/2/args/0' },
  ]);
});

test('empty values are distinct, and keys are escaped', () => {
  expect(diff({ 'a/b': null, '~': [], '': '' }, { 'a/b': {}, '~': {} })).toEqual([
    { op: 'remove', path: '/' },
    { op: 'replace', path: '/a~1b', value: {} },
    { op: 'replace', path: '/~0', value: {} },
  ]);
});

test('the order of keys is no difference', () => {
  expect(diff({ l: [{ a: 1, b: 2 }] }, { l: [0, { b: 2, a: 1 }] })).toEqual([{ op: 'add', path: '/l/0', value: 0 }]);
});

test('scattered removals from a long list are found', () => {
  const list = Array.from({ length: 100_000 }, (_, i) => ({ i }));
  expect(diff({ list }, { list: list.filter(({ i }) => i % 100 !== 7) })).toHaveLength(1000);
});

test('a long list of few distinct values still gets a right patch', () => {
  const bits = (step) => ({ list: Array.from({ length: 5000 }, (_, i) => (i * i * step) % 7) });
  expect(applyPatch(bits(1), diff(bits(1), bits(2)))).toEqual(bits(2));
});
