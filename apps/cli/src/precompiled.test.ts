import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT, run, scratch, usherPath } from '@usher/testing';
import { expect, it } from 'vitest';

it('keeps bytecode after real work, and replaces what V8 refuses', async () => {
  // A copy of the build, since other tests run the shared one. It must still find node_modules.
  const built = dirname(usherPath());
  const files = readdirSync(built).filter((name) => name.endsWith('.js'));
  const folder = scratch({
    'package.json': '{"type": "module"}',
    ...Object.fromEntries(files.map((name) => [name, readFileSync(join(built, name))])),
  });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const check = (...words: string[]) => run(process.execPath, [join(folder, 'usher.js'), 'check', ...words]);
  const judge = () => check('--manifests', 'examples/policies', 'examples/reviews/denied.json');
  const caches = () =>
    readdirSync(folder)
      .filter((name) => name.includes('.cache'))
      .map((name) => join(folder, name));

  await check('--help');
  expect(caches()).toEqual([]);
  const first = await judge();
  expect([first.code, first.stderr, caches().length]).toEqual([1, '', 1]);
  const { ino } = statSync(caches()[0]);
  expect([await judge(), statSync(caches()[0]).ino]).toEqual([first, ino]);

  writeFileSync(caches()[0], 'from another version of Node');
  expect(await judge()).toEqual(first);
  expect(statSync(caches()[0]).size).toBeGreaterThan(100_000);
});
