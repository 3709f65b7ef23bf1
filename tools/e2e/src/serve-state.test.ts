import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runUsher, scratch, startUsher, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { editionAt, fleetAt, manifestFolder, untilEdition } from './test-support/fleet.ts';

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
