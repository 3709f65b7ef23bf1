// A configuration's resources, shared out among the dialects of the list.
import type { Dialect, Share } from '@usher/admission';
import { perObject } from '@usher/basics';
import { groupOf, type Configuration, type FormatEntry, type Resource } from '@usher/manifests';
import { ENTRIES } from './list.ts';

const imported = new Map(ENTRIES.map(({ name, present }) => [name, present]));

export const DIALECTS: readonly FormatEntry<Dialect>[] = ENTRIES.map((entry) => ({
  ...entry,
  async load() {
    const dialect = await entry.load();
    imported.set(entry.name, dialect);
    return dialect;
  },
}));

export const entryOf = (apiVersion: string): FormatEntry<Dialect> | undefined =>
  DIALECTS.find(({ groups }) => groups.includes(groupOf(apiVersion)));

const apiVersionsOf = perObject((resources: readonly Resource[]) => new Set(resources.map((each) => each.apiVersion)));

/** Loading files and unpacking a snapshot both do this, so whoever holds a configuration can use `sharesOf`. */
export async function importDialects({ resources }: Pick<Configuration, 'resources'>): Promise<void> {
  for (const apiVersion of apiVersionsOf(resources)) await entryOf(apiVersion)?.load();
}

/** In the order of the list, without dialects that have no resource. */
export const sharesOf = ({ resources }: Pick<Configuration, 'resources'>): readonly Share<object>[] =>
  shareOut(resources);

const shareOut = perObject((resources: readonly Resource[]): Share<object>[] => {
  const groups = new Map(DIALECTS.map((entry) => [entry, [] as Resource[]]));
  const entries = new Map([...apiVersionsOf(resources)].map((apiVersion) => [apiVersion, entryOf(apiVersion)]));
  for (const resource of resources) {
    const entry = entries.get(resource.apiVersion);
    if (!entry) throw new Error(`this release of Usher cannot run ${resource.apiVersion} ${resource.kind}`);
    groups.get(entry)?.push(resource);
  }
  return [...groups].flatMap(([{ name }, own]): Share<object>[] => {
    if (own.length === 0) return [];
    const dialect = imported.get(name);
    if (!dialect) throw new Error(`the dialect ${name} has not been imported`);
    return [[dialect, own]];
  });
});
