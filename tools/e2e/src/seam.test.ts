// A policy format is one folder: the rest of the product does not know it by name.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ENTRIES } from '@usher/dialects';
import { ROOT } from '@usher/testing';
import { expect, test } from 'vitest';

/** Where a kind may be named, and why. */
const EXEMPT = {
  'libs/dialects/': 'The formats themselves, and the reader and writer of snapshot format 1.',
  'libs/authoring/src/convert/': 'The import and export commands turn one form of these kinds into the other.',
  'libs/registration/src/': "A registration is made of webhook configurations, whatever the policies' format.",
  'apps/console/src/parts/exception-table.tsx': 'A column is headed with the plain word Exception.',
  'libs/api/src/admission-resources.ts': 'kube-apiserver itself shields these resources from stored policies.',
};

const sources = ['apps', 'libs']
  .flatMap((root) => readdirSync(join(ROOT, root), { recursive: true }).map((path) => join(root, String(path))))
  .filter((path) => /\.tsx?$/.test(path) && !/\.(test|integration)\.ts$|\/test-support\//.test(path))
  .map((path) => ({ path, text: readFileSync(join(ROOT, path), 'utf8') }));

const naming = (pattern: RegExp): string[] => sources.filter(({ text }) => pattern.test(text)).map(({ path }) => path);

test('no source outside the dialects names a policy kind, or its resource', async () => {
  const dialects = await Promise.all(ENTRIES.map((entry) => entry.load()));
  const kinds = dialects.flatMap((each) => each.kinds.map(({ kind }) => kind)).filter((kind) => kind !== '*');
  // A kind of one word, such as Config, is also plain English, and counts only as a whole string.
  const patterns = kinds.map((kind) =>
    /.[A-Z]/.test(kind) ? `\\b${kind}\\b|'${kind.toLowerCase().replace(/y$/, 'ie')}s'` : `'${kind}'`,
  );
  const found = naming(new RegExp(patterns.join('|')));
  const places = Object.keys(EXEMPT);
  expect(found.filter((path) => !places.some((place) => path.startsWith(place)))).toEqual([]);
  expect(places.filter((place) => !found.some((path) => path.startsWith(place)))).toEqual([]);
});

test('the engine and the loader know no format', () => {
  const foreign = ENTRIES.map(({ name }) => name).filter((name) => name !== 'kubernetes' && name !== 'usher');
  const found = naming(new RegExp([...foreign, '@usher/dialects'].join('|'), 'i'));
  expect(found).toContain('libs/dialects/list.ts');
  expect(found.filter((path) => /^libs\/(admission|manifests)\//.test(path))).toEqual([]);
});

test("the fleet's code goes by what a member declares, and not by its role", () => {
  const found = naming(/role [!=]== '(watcher|evaluator|dispatcher|sandbox|aggregator|auditor)'/);
  // The console shows members by their roles.
  expect(found.filter((path) => !path.startsWith('apps/console/'))).toEqual([]);
});
