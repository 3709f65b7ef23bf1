// What a suite says beside its cases, in place or in files of their own: values, user, context and mocks.
import type { KubeObject, UserInfo } from '@usher/api';
import { isJsonObject, type JsonObject } from '@usher/json';
import {
  anyMapping,
  anything,
  Field,
  formatProblem,
  inlineStruct,
  integer,
  list,
  string,
  stringMap,
  strings,
  struct,
  text,
  toProblem,
  withDefault,
  type Decoder,
  type Document,
} from '@usher/manifests';

/** A decoder, with the type of what it gives. */
export type Shape<T> = Decoder & { readonly gives?: T };

const all = (item: Decoder): Decoder => withDefault(list(item), []);

export const OBJECT: Shape<KubeObject> = (value, field) => {
  if (!isJsonObject(value) || typeof value.apiVersion !== 'string' || typeof value.kind !== 'string')
    return void field.error('an object needs apiVersion and kind');
  return { ...value, metadata: anyMapping(value.metadata ?? {}, field.at('metadata')) ?? {} };
};

interface ApiResource {
  name: string;
  group: string;
  version: string;
  kind: string;
}

export interface Values {
  globalValues?: JsonObject;
  namespaces: { metadata: JsonObject }[];
  namespaceSelector: { name: string; labels?: Record<string, string> }[];
  subresources: { subresource: ApiResource; parentResource: ApiResource }[];
}

const apiResource = inlineStruct({ name: string, group: string, version: string, kind: string });

export const VALUES: Shape<Values> = inlineStruct({
  globalValues: anyMapping,
  namespaces: all(struct({ metadata: withDefault(anyMapping, {}), spec: anyMapping, status: anyMapping })),
  namespaceSelector: all(struct({ name: string, labels: stringMap })),
  subresources: all(struct({ subresource: apiResource, parentResource: apiResource })),
});

export const USER: Shape<{ userInfo: UserInfo }> = inlineStruct({
  userInfo: inlineStruct({ username: text, uid: text, groups: strings, extra: anyMapping }),
});

export interface ImageData {
  image: string;
  digest?: string;
  resolvedImage: string;
  imageIndex?: JsonObject;
  manifest?: JsonObject;
  config?: JsonObject;
}

const image = struct({
  image: string,
  digest: text,
  resolvedImage: string,
  imageIndex: anyMapping,
  manifest: anyMapping,
  config: anyMapping,
});

export const CONTEXT: Shape<{ spec: { resources: KubeObject[]; images: ImageData[] } }> = inlineStruct({
  spec: inlineStruct({ resources: all(OBJECT), images: all(image) }),
});

export const CLUSTER_RESOURCES: Shape<{ spec: { crds: string[]; resources: KubeObject[] } }> = inlineStruct({
  spec: inlineStruct({ crds: all(string), resources: all(OBJECT) }),
});

export interface HttpMock {
  url?: string;
  urlPath?: string;
  method?: string;
  response: { statusCode?: number; body?: JsonObject };
}

export const HTTP_MOCKS = all(
  struct({
    url: text,
    urlPath: text,
    method: text,
    response: inlineStruct({ statusCode: integer(32), body: anything }),
  }),
);

/** Throws at the first field of a wrong type. Other fields are for the kinds that Usher does not run. */
export function decodeAs<T>(shape: Shape<T>, document: Document | undefined): T {
  const root = new Field();
  const decoded = shape(document?.value ?? null, root);
  const wrong = root.findings.find(({ unknown }) => !unknown);
  if (wrong && document) throw new Error(formatProblem(toProblem(document, wrong)));
  return decoded as T;
}
