// What the loader needs to know of a policy format. It knows no kind itself.
import type { KubeObject } from '@usher/api';
import type { JsonObject } from '@usher/json';
import type { PluginName } from './configuration.ts';
import type { Path, Problem } from './problem.ts';
import type { Resource, Tier } from './resources.ts';
import type { Decoder } from './validation/decoders.ts';
import type { Field } from './validation/field.ts';

export interface Kind<T extends Resource = Resource> {
  /** The version in which it is kept. Of a kind with a `plugin`, `--manifests` takes no other. */
  readonly apiVersion: string;
  /** `*` stands for every kind of the group. */
  readonly kind: string;
  /** More API versions that `--policies` takes. They have the same fields, unless there is an `upgrade`. */
  readonly otherVersions?: readonly string[];
  upgrade?(written: JsonObject): JsonObject;
  /** The plugin whose directory may hold it. Its name then needs the static suffix, but not under `--policies`. */
  readonly plugin?: PluginName;
  /** `optional` is for a kind whose namespace only names it. */
  readonly namespaced?: boolean | 'optional';
  /** Whether its name may have capitals, which an API server refuses. */
  readonly takesCapitals?: boolean;
  /** The fields beside apiVersion, kind and metadata. */
  readonly fields: Record<string, Decoder>;
  /** The object is decoded and defaulted, but its enumerations and required parts are not checked yet. */
  validate(object: T, root: Field, tier: Tier): void;
  /**
   * A member decodes a snapshot's resources again, to refuse a field that it does not know. If loading adds fields
   * that a file may not have, this takes them out.
   */
  asWritten?(resource: T): object;
}

/** What a load knows beyond its files. */
export interface Circumstances {
  /** Milliseconds since 1970. Time may give a warning, but never an error. */
  readonly now?: number | undefined;
  /** Whether a cluster's own policies will join those of the files. */
  readonly apiPolicies?: boolean | undefined;
}

export interface CheckContext extends Circumstances {
  readonly tier: Tier;
  /** Names in documents that could not be read, so that what refers to them is not blamed too. */
  readonly unreadNames: ReadonlySet<string>;
  /** The source's Namespaces, CRDs and parameters. */
  readonly objects: readonly Resource[];
  isValid(resource: Resource): boolean;
  /** Those of every format and source. */
  hookNames(): ReadonlySet<string>;
  error(resource: Resource, path: Path, message: string, hint?: string): Problem;
  warning(resource: Resource, path: Path, message: string, hint?: string): Problem;
}

export interface Format {
  readonly name: string;
  readonly kinds: readonly Kind[];
  /** Kinds of its API groups that it does not run, each with what to do instead, or null if it is no policy. */
  readonly otherKinds?: Readonly<Record<string, string | null>>;
  /** Kinds that people leave in a directory of `--manifests` by mistake, each with where it belongs. */
  readonly misplaced?: Readonly<Record<string, string>>;
  /** Rules across objects. It gets its resources of one source, invalid ones too. */
  check?(resources: readonly Resource[], context: CheckContext): Iterable<Problem>;
  /** Gets valid resources only. */
  hooks(
    resources: readonly Resource[],
  ): readonly { readonly name: string; readonly shortName?: string; readonly configuration?: string }[];
  /** Which other objects of a repository its policies need, such as parameters. It may see only an object's type, name, namespace and labels. */
  takes?(resources: readonly Resource[]): (object: KubeObject) => boolean;
}

/** A format as the list names it. Its code is loaded when a document of its API groups is met. */
export interface FormatEntry<F extends Format = Format> {
  readonly name: string;
  readonly groups: readonly string[];
  /** Whether `--manifests` takes its kinds too. */
  readonly inManifests?: boolean;
  load(): Promise<F>;
}

export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));

/** Whatever the version. */
export function kindOf({ kinds }: Pick<Format, 'kinds'>, apiVersion: string, name: string): Kind | undefined {
  const ofGroup = kinds.filter((each) => groupOf(each.apiVersion) === groupOf(apiVersion));
  return ofGroup.find(({ kind }) => kind === name) ?? ofGroup.find(({ kind }) => kind === '*');
}
