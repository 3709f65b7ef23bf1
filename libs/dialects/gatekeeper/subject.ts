// What a constraint or a mutator is shown.
import type { AdmissionRequest, GroupVersionKind, KubeObject, Labels } from '@usher/api';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { groupVersion } from '@usher/objects';
import type { Value } from '@usher/rego';
import type { Expansion, SyncedKind } from './types.ts';

/** The cluster, as one request sees it. Both methods may throw what a look-up throws. */
export interface World {
  namespace(name: string): KubeObject | undefined;
  inventory(kinds: readonly SyncedKind[]): Value;
}

/** What `match` reads of one object. */
export interface Facts extends GroupVersionKind {
  readonly name: string;
  readonly generateName: string;
  readonly labels: Labels;
  readonly isNamespace: boolean;
  /** Empty for what is cluster-scoped, as a Namespace is. */
  readonly namespace: string;
  readonly source: 'Original' | 'Generated';
}

const textOf = (value: Json | undefined): string => (typeof value === 'string' ? value : '');

export function factsOf(object: JsonObject, request: AdmissionRequest, source: Facts['source']): Facts {
  const metadata = isJsonObject(object.metadata) ? object.metadata : {};
  const { group, version } = typeof object.apiVersion === 'string' ? groupVersion(object.apiVersion) : request.kind;
  const kind = textOf(object.kind) || request.kind.kind;
  const isNamespace = kind === 'Namespace' && group === '';
  return {
    group,
    version,
    kind,
    name: textOf(metadata.name),
    generateName: textOf(metadata.generateName),
    labels: isJsonObject(metadata.labels) ? (metadata.labels as Labels) : undefined,
    isNamespace,
    namespace: isNamespace ? '' : request.namespace || textOf(metadata.namespace),
    source,
  };
}

/** The request that Gatekeeper makes up for an object that came in none. Without an operation, that is empty. */
export function requestFor(object: JsonObject, operation?: AdmissionRequest['operation']): AdmissionRequest {
  const metadata = isJsonObject(object.metadata) ? object.metadata : {};
  return {
    uid: '',
    kind: { ...groupVersion(textOf(object.apiVersion)), kind: textOf(object.kind) },
    resource: { group: '', version: '', resource: '' },
    name: textOf(metadata.name),
    namespace: textOf(metadata.namespace),
    operation: operation ?? ('' as AdmissionRequest['operation']),
    userInfo: {},
    ...(operation === 'DELETE' ? { oldObject: object } : { object }),
  };
}

export class Subject {
  /** The object, or on a DELETE the old one. */
  readonly object: JsonObject;
  /** Of that, and then of the old object of an UPDATE. */
  readonly facts: readonly [Facts, ...Facts[]];
  #value: JsonObject | undefined;

  constructor(
    readonly request: AdmissionRequest,
    readonly world: World,
    /** Set if the object was generated from another. */
    readonly impliedBy?: Expansion,
  ) {
    const { object, oldObject } = request;
    const source = impliedBy ? 'Generated' : 'Original';
    this.object = object ?? oldObject ?? {};
    const first = factsOf(this.object, request, source);
    this.facts = object && oldObject ? [first, factsOf(oldObject, request, source)] : [first];
  }

  /** `input.review`. Its namespace is looked up only for a template that names it. */
  reviewValue(withNamespace: boolean): JsonObject {
    const [{ namespace }] = this.facts;
    const value = (this.#value ??= this.#build());
    return withNamespace && namespace ? { ...value, namespaceObject: this.world.namespace(namespace) ?? null } : value;
  }

  #build(): JsonObject {
    const { uid, kind, resource, operation, userInfo, object, oldObject, options, ...rest } = this.request;
    const value = {
      uid,
      kind,
      resource,
      operation,
      userInfo: userInfo ?? {},
      object: (operation === 'DELETE' ? oldObject : object) ?? null,
      oldObject: oldObject ?? null,
      options: options ?? null,
      namespaceObject: null,
    } as unknown as JsonObject;
    // Go leaves these out when they are empty.
    for (const key of OPTIONAL) if (rest[key] != null && rest[key] !== '') value[key] = rest[key] as Json;
    if (this.facts[0].isNamespace) delete value.namespace;
    return value;
  }
}

const OPTIONAL = [
  'subResource',
  'requestKind',
  'requestResource',
  'requestSubResource',
  'name',
  'namespace',
  'dryRun',
] as const;
