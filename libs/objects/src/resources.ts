import table from './generated/resources.json';

export interface BuiltInResource {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  /** The plural, as rules name it. */
  readonly resource: string;
  readonly namespaced: boolean;
}

/** Every resource that kube-apiserver can serve by itself, alpha and beta versions too. No subresources. */
export const BUILT_IN_RESOURCES: readonly BuiltInResource[] = table;

const byKind = new Map(BUILT_IN_RESOURCES.map((each) => [`${each.group}/${each.kind}`, each]));

/** A built-in kind's plural and scope, which are the same in all its versions. */
export function builtInResource(group: string, kind: string): Omit<BuiltInResource, 'version'> | undefined {
  return byKind.get(`${group}/${kind}`);
}

/** The plural that most CustomResourceDefinitions choose. Only the definition can say for sure. */
export function guessPlural(kind: string): string {
  const word = kind.toLowerCase();
  if (/(s|x|z|ch|sh)$/.test(word)) return `${word}es`;
  return /[^aeiou]y$/.test(word) ? `${word.slice(0, -1)}ies` : `${word}s`;
}

export function groupVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function apiVersionOf({ group, version }: { group: string; version: string }): string {
  return group ? `${group}/${version}` : version;
}
