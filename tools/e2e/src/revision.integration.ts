import { join } from 'node:path';
import { program, replaceFile, run, scratch, startUsher, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { edition, fleetAt, untilEdition } from './test-support/fleet.ts';

test("a version carries its checkout's commit, which is no part of its hash", async () => {
  const cwd = scratch({ 'policies/p.yaml': edition(1) });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  const git = async (...args: string[]) => (await run(program('git'), [...identity, ...args], { cwd })).stdout.trim();
  async function commit() {
    await git('add', '.');
    await git('commit', '--allow-empty', '--message', 'Edit');
    return git('rev-parse', 'HEAD');
  }
  await git('init');
  const first = await commit();
  await git('pack-refs', '--all');
  await using usher = await startUsher(['serve', '--manifests', join(cwd, 'policies')]);
  expect((await fleetAt(usher)).history).toMatchObject([{ revision: first }]);

  replaceFile(join(cwd, 'policies/p.yaml'), edition(2));
  const version = await untilEdition(2, [usher]);
  const second = await commit();
  await until(async () => (await fleetAt(usher)).history[0]?.revision === second);
  expect((await fleetAt(usher)).history).toMatchObject([{ version, revision: second }, { revision: first }]);
});
