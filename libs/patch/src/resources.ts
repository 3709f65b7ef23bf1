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
