import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT, run, scratch, usherPath } from '@usher/testing';
import { expect, it } from 'vitest';
import { compileScript } from './precompiled.ts';

const DENIED = 'examples/reviews/denied.json';

it('uses the bytecode of the build, works without it, and never writes any', async () => {
  // A copy of the build, since other tests run the shared one. It must still find node_modules.
  const built = dirname(usherPath());
  const files = readdirSync(built).filter((name) => name.endsWith('.js'));
  const folder = scratch({
    'package.json': '{"type": "module"}',
    ...Object.fromEntries(files.map((name) => [name, readFileSync(join(built, name))])),
  });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const judge = () =>
    run(process.execPath, [join(folder, 'usher.js'), 'check', '--manifests', 'examples/policies', DENIED]);
  const listed = readdirSync(folder);
  const without = await judge();
  expect([without.code, without.stderr, readdirSync(folder)]).toEqual([1, '', listed]);

  expect(await run(process.execPath, ['tools/build/bytecode.mjs', folder, 'check'])).toMatchObject({
    code: 0,
    stderr: '',
  });
  const cache = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.cache')),
  );
  expect(compileScript(join(folder, 'check.script.js')).cachedDataRejected).toBe(false);
  expect(await judge()).toEqual(without);

  writeFileSync(cache, 'from another version of Node');
  expect(await judge()).toEqual(without);
  expect(readFileSync(cache, 'utf8')).toBe('from another version of Node');
});
