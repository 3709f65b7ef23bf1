// Git's files are read directly, since the image has no git.
import { readFile, realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import type { Sources } from '@usher/sources';

const COMMIT = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

const textOf = (path: string): Promise<string | undefined> =>
  readFile(path, 'utf8').then(
    (text) => text.trim(),
    () => undefined,
  );

async function commitOf(gitDir: string, head: string): Promise<string | undefined> {
  const [, ref] = /^ref: (refs\/.+)$/.exec(head) ?? [];
  if (!ref) return head;
  // A linked worktree has its own HEAD, but shares the branches.
  const common = resolve(gitDir, (await textOf(join(gitDir, 'commondir'))) ?? '.');
  const loose = await textOf(join(common, ref));
  if (loose) return loose;
  const packed = (await textOf(join(common, 'packed-refs')))?.split('\n');
  return packed?.find((line) => line.endsWith(` ${ref}`))?.split(' ')[0];
}

async function revisionAt(folder: string): Promise<string | undefined> {
  // git-sync names each worktree after its commit, and the repository may be mounted at another path here.
  if (COMMIT.test(basename(folder))) return basename(folder);
  const [, linked = '.git'] = /^gitdir: (.+)$/.exec((await textOf(join(folder, '.git'))) ?? '') ?? [];
  const gitDir = resolve(folder, linked);
  const head = await textOf(join(gitDir, 'HEAD'));
  if (head === undefined) return folder === dirname(folder) ? undefined : revisionAt(dirname(folder));
  const commit = await commitOf(gitDir, head);
  return commit && COMMIT.test(commit) ? commit : undefined;
}

/** The commit of each checkout that a source lies in, joined by commas. */
export async function revisionOf(sources: Sources): Promise<string | undefined> {
  const { policies, manifests, admissionControlConfigFile, authorizationConfig } = sources;
  const paths = [policies, manifests, admissionControlConfigFile, authorizationConfig].flatMap((each) => each ?? []);
  const commits = await Promise.all(paths.map((path) => realpath(path).then(revisionAt, () => undefined)));
  return [...new Set(commits.filter(Boolean))].join() || undefined;
}
