// Helm and Kustomize keep files that look like objects, but are only material for them.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { readDocuments } from '@usher/manifests';
import { select } from '@usher/objects';

const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** A directory whose objects a tool has to make first. */
export interface Project {
  directory: string;
  sort: 'Helm chart' | 'Kustomization';
  /** The command that prints its objects. */
  renderer: string;
}

export interface Templates {
  /** Those that hold the files, without the charts inside other charts. */
  projects: Project[];
  /** What a file is, if not whole objects. */
  partOf(file: string): 'patch' | 'template' | undefined;
}

const textsOf = (value: Json | undefined): string[] =>
  Array.isArray(value) ? value.flatMap(textsOf) : typeof value === 'string' ? [value] : [];

/** The paths that a Kustomization names for anything but its resources. */
function materialOf(kustomization: JsonObject): string[] {
  return [
    ...['patches', 'patchesStrategicMerge', 'transformers', 'generators', 'validators', 'configurations'].flatMap(
      (key) => textsOf(kustomization[key]),
    ),
    ...select(kustomization, 'patches|patchesJson6902|replacements').flatMap(({ path }) => textsOf(path)),
    // A generator's file may be written as `key=path`.
    ...select(kustomization, 'configMapGenerator|secretGenerator')
      .flatMap(({ files }) => textsOf(files))
      .map((each) => each.slice(each.indexOf('=') + 1)),
  ];
}

export const forShell = (path: string): string =>
  /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

/** Looks in the directories of the files and in those above them. */
export function findTemplates(files: readonly string[]): Templates {
  const directories = new Set<string>();
  for (const file of files) {
    for (let each = dirname(resolve(file)); !directories.has(each); each = dirname(each)) directories.add(each);
  }
  const material = new Set<string>();
  const charts = [...directories].filter((directory) => existsSync(join(directory, 'Chart.yaml')));
  const kustomized = [...directories].filter((directory) => {
    const file = KUSTOMIZATION_NAMES.map((name) => join(directory, name)).find(existsSync);
    const value = file && readDocuments(readFileSync(file), file).documents[0]?.value;
    if (!isJsonObject(value)) return false;
    for (const path of materialOf(value)) material.add(resolve(directory, path));
    // A component builds only as part of another.
    return value.kind !== 'Component';
  });

  const project =
    (sort: Project['sort'], command: string) =>
    (path: string): Project => {
      const directory = relative('', path) || '.';
      return { directory, sort, renderer: `${command} ${forShell(directory)}` };
    };
  const isIn = (directory: string, path: string): boolean => path.startsWith(directory + sep);
  return {
    projects: [
      ...charts
        .filter((chart) => !charts.some((outer) => isIn(outer, chart)))
        .map(project('Helm chart', 'helm template')),
      ...kustomized.map(project('Kustomization', 'kubectl kustomize')),
    ],
    partOf(file) {
      const path = resolve(file);
      if (material.has(path)) return 'patch';
      const isInChart = charts.some((chart) => isIn(join(chart, 'templates'), path));
      return isInChart && readFileSync(path).includes('{{') ? 'template' : undefined;
    },
  };
}
