import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '@usher/testing';
import { expect, test } from 'vitest';
import { revisionOf } from './revision.ts';

const [A, B] = ['a'.repeat(40), 'b'.repeat(64)];
const ON_MAIN = { '.git/HEAD': 'ref: refs/heads/main\n' };

test.each([
  ['a branch', { ...ON_MAIN, '.git/refs/heads/main': `${A}\n`, '.git/packed-refs': `${B} refs/heads/main\n` }, A],
  ['a packed branch', { ...ON_MAIN, '.git/packed-refs': `# pack\n${A} refs/heads/main-2\n${B} refs/heads/main\n` }, B],
  ['a detached head', { '.git/HEAD': `${A}\n` }, A],
  ['a branch without a commit', ON_MAIN, undefined],
  [
    "a worktree's branch",
    {
      'repo/.git': 'gitdir: ../.git/worktrees/w\n',
      '.git/HEAD': B,
      '.git/worktrees/w/HEAD': 'ref: refs/heads/topic\n',
      '.git/worktrees/w/commondir': '../..\n',
      '.git/refs/heads/topic': A,
    },
    A,
  ],
])('the revision of %s', async (_, git, revision) => {
  const folder = scratch({ ...git, 'repo/policies/p.yaml': '' });
  expect(await revisionOf({ policies: [join(folder, 'repo/policies'), join(folder, 'repo/policies/p.yaml')] })).toBe(
    revision,
  );
});

test("the revision of git-sync's link, though its repository is not mounted", async () => {
  const folder = scratch({ [`.worktrees/${A}/.git`]: 'gitdir: /absent\n', [`.worktrees/${A}/policies/p.yaml`]: '' });
  symlinkSync(`.worktrees/${A}`, join(folder, 'current'));
  expect(await revisionOf({ manifests: join(folder, 'current/policies') })).toBe(A);
});
