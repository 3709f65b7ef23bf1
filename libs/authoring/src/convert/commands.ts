// Reads the files of `usher import` and `usher export`. Both reject when a file cannot be read or there is nothing to do.
import { loadText } from '@usher/dialects';
import { expandLists, formatProblem, isError, readDocuments, type Documents } from '@usher/manifests';
import { loadConfiguration, type Sources } from '@usher/sources';
import { readClusterFile } from '../cluster.ts';
import { displayName, listFiles, readWhole, STANDARD_INPUT } from '../files.ts';
import { exportObjects, type ExportOptions } from './export.ts';
import { importObjects } from './import.ts';
import type { Conversion } from './objects.ts';

export interface ImportFlags {
  clusterObjects?: string;
  serviceUrls?: boolean;
}

export interface ExportFlags extends ExportOptions, Pick<Sources, 'admissionControlConfigFile'> {
  manifests?: string;
}

export async function importFiles(paths: readonly string[], flags: ImportFlags): Promise<Conversion> {
  const files: Documents[] = [];
  for (const path of paths) {
    for (const file of await listFiles(path)) files.push(readDocuments(await readWhole(file), displayName(file)));
  }
  const clusterObjects = await readClusterFile(flags.clusterObjects);
  // What a repeated key or a broken document meant is not known, and the rest may depend on it.
  const unreadable = files.flatMap(({ problems }) => problems);
  if (unreadable.length > 0) return { objects: [], problems: unreadable };

  const documents = expandLists(files.flatMap((file) => file.documents));
  if (documents.length === 0) throw new Error(`there is no object to import in ${paths.map(displayName).join(', ')}`);
  const { objects, problems } = importObjects(documents, { ...flags, clusterObjects });
  // The output has no comments, but it would carry a value that a YAML tag has cut short.
  const aboutValues = files.flatMap(({ warnings }) => warnings).filter(({ field }) => field !== '');
  return { objects, problems: [...aboutValues, ...problems] };
}

export async function exportFiles(paths: readonly string[], flags: ExportFlags): Promise<Conversion> {
  const { admissionControlConfigFile } = flags;
  const manifests = flags.manifests === undefined ? [...paths] : [flags.manifests, ...paths];
  const loaded =
    manifests.length === 1 && manifests[0] === STANDARD_INPUT && !admissionControlConfigFile
      ? await loadText(await readWhole(STANDARD_INPUT), displayName(STANDARD_INPUT))
      : await loadConfiguration({ manifests, admissionControlConfigFile });
  const errors = loaded.problems.filter(isError);
  if (loaded.unreadable) throw new Error(errors.map(formatProblem).join('\n'));
  if (errors.length > 0) return { objects: [], problems: errors };
  if (loaded.documents.length === 0)
    throw new Error('there is no manifest to export: give a path, --manifests or --admission-control-config-file');
  return exportObjects(loaded.documents, flags);
}
