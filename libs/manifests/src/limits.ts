const MIB = 1024 * 1024;

/** A thousand policies take about 1 MiB, and a ConfigMap holds no more than that. */
export const MAX_MANIFEST_FILE_BYTES = 16 * MIB;
export const MAX_MANIFEST_TOTAL_BYTES = 64 * MIB;

/** For objects to judge, import or look up, where one file may be the dump of a whole cluster. */
export const MAX_DOCUMENT_FILE_BYTES = 256 * MIB;

/** Large CustomResourceDefinitions reach about 50. */
export const MAX_DEPTH = 200;

/** Keys and values in one YAML object. The API server stores no object above 3 MiB. */
export const MAX_YAML_NODES = 500_000;

/** Documents in a manifest file, and items in one of its Lists. */
export const MAX_MANIFESTS_PER_FILE = 50_000;

/** Of each severity. Past this, a report helps nobody and only fills memory. */
export const MAX_PROBLEMS = 10_000;

/** How many characters all the aliases of a file may repeat, so that work stays linear in the file's size. */
export function aliasAllowance(fileLength: number): number {
  return MIB + 10 * fileLength;
}

export function formatMebibytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
