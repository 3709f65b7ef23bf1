// Lists the files of a policy repository.
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { PassedOver } from '@usher/manifests';
import type { Ignore } from 'ignore';
import { isManifestName } from './files.ts';

export const IGNORE_FILE = '.usherignore';

/** A mistaken path, such as a home directory, is refused before it is read to its end. */
const MAX_ENTRIES = 200_000;

export interface Listing {
  files: string[];
  directories: string[];
  passedOver: PassedOver[];
}

/** One `.usherignore`, and the way from its directory to the one that is being listed. */
interface IgnoreRules {
  readonly rules: Ignore;
  readonly prefix: string;
}

interface Walk extends Listing {
  /** Real paths, so that links neither loop nor bring a directory twice. */
  readonly seen: Set<string>;
  entries: number;
}

async function readIgnoreRules(directory: string): Promise<IgnoreRules> {
  const { default: ignore } = await import('ignore');
  const text = new TextDecoder().decode(await readFile(join(directory, IGNORE_FILE)));
  return { rules: ignore({ ignorecase: false }).add(text), prefix: '' };
}

/** As in Git, the deepest file that has a say decides. */
function isIgnored(name: string, all: readonly IgnoreRules[]): boolean {
  const verdicts = all.map(({ rules, prefix }) => rules.test(prefix + name));
  return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}

/** A link that leads nowhere counts as a file, so that one with a manifest's name is an error. */
const leadsToDirectory = (path: string): Promise<boolean> =>
  stat(path).then(
    (stats) => stats.isDirectory(),
    () => false,
  );

async function walkDirectory(directory: string, inherited: readonly IgnoreRules[], walk: Walk): Promise<void> {
  const real = await realpath(directory);
  if (walk.seen.has(real)) return;
  walk.seen.add(real);
  walk.directories.push(directory);
  const entries = await readdir(directory, { withFileTypes: true });
  if ((walk.entries += entries.length) > MAX_ENTRIES) throw new Error(`it holds more than ${MAX_ENTRIES} files`);
  const hasRules = entries.some(({ name }) => name === IGNORE_FILE);
  const rules = hasRules ? [...inherited, await readIgnoreRules(directory)] : inherited;

  for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
    const { name } = entry;
    const path = join(directory, name);
    const isDirectory = entry.isSymbolicLink() ? await leadsToDirectory(path) : entry.isDirectory();
    // Emacs's lock on a file is a link that leads nowhere.
    if (isDirectory ? name.startsWith('..') : !isManifestName(name) || name.startsWith('.#')) continue;
    if (isDirectory && name.startsWith('.')) walk.passedOver.push({ file: path, reason: 'a dot-directory' });
    else if (rules.length > 0 && isIgnored(isDirectory ? `${name}/` : name, rules)) {
      walk.passedOver.push({ file: path, reason: `${IGNORE_FILE} names it` });
    } else if (!isDirectory) walk.files.push(path);
    else {
      const below = rules.map((each) => ({ ...each, prefix: `${each.prefix}${name}/` }));
      await walkDirectory(path, below, walk);
    }
  }
}

/**
 * Each root is a file or a directory. A ConfigMap's `..data` and git-sync's `.worktrees` are reached only through
 * the links that lead into them. Rejects when a directory cannot be listed.
 */
export async function listRepository(roots: readonly string[]): Promise<Listing> {
  const walk: Walk = { files: [], directories: [], passedOver: [], seen: new Set(), entries: 0 };
  for (const root of roots) {
    if ((await stat(root)).isDirectory()) await walkDirectory(root, [], walk);
    else walk.files.push(root);
  }
  return { files: [...new Set(walk.files)], directories: walk.directories, passedOver: walk.passedOver };
}
