import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { podPolicy, replaceFile, runUsher, scratch, startUsher, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { edition, editionAt, fleetAt, manifestFolder, observe, untilEdition } from './test-support/fleet.ts';

test('serve starts from its state after a bad edit, and from its files whenever they are good', async () => {
  const [files, state] = [manifestFolder(), scratch()];
  const command = ['serve', '--manifests', files.path, '--state-dir', state];
  const saved = join(state, 'snapshot.jsonl');
  const untilSaved = (number: number) =>
    until(() => existsSync(saved) && readFileSync(saved, 'utf8').includes(`cel-edition-${number}`));
  await using first = await startUsher(command);
  await untilSaved(1);
  await first.stop();

  writeFileSync(files.file, 'kind: [');
  await using second = await startUsher(command);
  expect(await editionAt(second)).toBe(1);
  expect(await fleetAt(second)).toMatchObject({
    healthy: false,
    reloadError: { message: expect.stringContaining('policies.yaml') },
  });
  files.write(2);
  await untilEdition(2, [second]);
  await untilSaved(2);
  await second.stop();

  files.write(1);
  await using third = await startUsher(command);
  expect(await editionAt(third)).toBe(1);
  await until(() => third.logs().some(({ msg }) => msg === 'committed'));
  const everInForce = third.logs().flatMap(({ msg, version }) => (msg === 'configuration in force' ? [version] : []));
  expect(new Set(everInForce).size).toBe(1);
  await third.stop();

  writeFileSync(files.file, 'kind: [');
  writeFileSync(saved, 'damaged');
  expect(await runUsher([...command, '--listen', '127.0.0.1:0', '--insecure-http'])).toMatchObject({ code: 1 });
});

test('a source that loses all its files is a bad edit, across a restart too, and a comment says "no policies"', async () => {
  const [files, state] = [manifestFolder(), scratch()];
  const other = scratch({ 'other.yaml': podPolicy('other', 'true') });
  const command = ['serve', '--manifests', files.path, '--manifests', other, '--state-dir', state];
  await using first = await startUsher(command);
  rmSync(files.file);
  await until(async () => (await fleetAt(first)).reloadError?.message.includes('all its files are gone'));
  expect(await observe('', first, 'forbidden')).toMatchObject({ allowed: false });
  await until(() => existsSync(join(state, 'snapshot.jsonl')));
  await first.stop();

  await using second = await startUsher(command);
  await until(async () => (await fleetAt(second)).reloadError?.message.includes('there is no file'));
  expect(await observe('', second, 'forbidden')).toMatchObject({ allowed: false });
  replaceFile(files.file, '# No policies.\n');
  await until(async () => (await observe('', second, 'forbidden')).allowed);
  await until(async () => (await fleetAt(second)).healthy);
});

test('an empty source starts, with a notice, when nothing shows that it had policies', async () => {
  const folder = scratch();
  await using usher = await startUsher(['serve', '--manifests', folder, '--state-dir', scratch()]);
  await until(async () => (await fleetAt(usher)).healthy);
  expect((await fleetAt(usher)).notices).toMatchObject([{ kind: 'empty-source' }]);
  replaceFile(join(folder, 'p.yaml'), edition(1));
  await untilEdition(1, [usher]);
  await until(async () => (await fleetAt(usher)).notices.length === 0);
});
