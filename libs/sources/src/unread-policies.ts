// kube-apiserver reads no subdirectory of its manifests, and says nothing about it.
import { readdir } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { DIALECTS } from '@usher/dialects';
import { isJsonObject } from '@usher/json';
import { expandLists, groupOf, kindOf, readDocuments, type Problem, type SourceFile } from '@usher/manifests';
import { readTogether } from './files.ts';
import type { Sources } from './read-sources.ts';
import { listRepository } from './repository-files.ts';

async function firstPolicyIn({ path, bytes }: SourceFile): Promise<Problem | undefined> {
  if (!DIALECTS.some(({ groups }) => groups.some((group) => bytes.includes(group)))) return undefined;
  for (const document of expandLists(readDocuments(bytes, path).documents)) {
    const { apiVersion, kind } = isJsonObject(document.value) ? document.value : { apiVersion: '', kind: '' };
    const format = await DIALECTS.find(({ groups }) => groups.includes(groupOf(String(apiVersion))))?.load();
    if (!format || !kindOf(format, String(apiVersion), String(kind))) continue;
    const message = `this ${String(kind)} is not loaded, since --manifests reads no subdirectory`;
    const hint = "use --policies, which reads any depth, or name the file in the directory's .usherignore";
    return { ...document.problemAt([], message, hint), severity: 'warning' };
  }
  return undefined;
}

async function filesBelow(directory: string): Promise<string[]> {
  const entries = await readdir(directory, { withFileTypes: true });
  if (entries.every((entry) => entry.isFile())) return [];
  const own = new Set(entries.map(({ name }) => join(directory, name)));
  return (await listRepository([directory])).files.filter((file) => !own.has(file));
}

/** A warning for each file of policies below a directory of `--manifests` that no flag loads. Never rejects. */
export async function findUnreadPolicies(sources: Sources): Promise<Problem[]> {
  const manifests = [sources.manifests ?? []].flat();
  const strict = new Set(manifests.map((path) => resolve(path)));
  const repositories = [sources.policies ?? []].flat().map((path) => resolve(path) + sep);
  const isLoaded = (file: string): boolean =>
    strict.has(resolve(file)) ||
    strict.has(resolve(file, '..')) ||
    repositories.some((root) => (resolve(file) + sep).startsWith(root));

  // What cannot be read here was not going to be loaded either.
  const below = await Promise.all(manifests.map((path) => filesBelow(path).catch(() => [])));
  const paths = [...new Set(below.flat())].filter((file) => !isLoaded(file));
  const read = await readTogether(async () => paths).catch(() => undefined);
  const warnings: Problem[] = [];
  for (const file of read?.files ?? []) warnings.push(...[(await firstPolicyIn(file)) ?? []].flat());
  return warnings;
}
