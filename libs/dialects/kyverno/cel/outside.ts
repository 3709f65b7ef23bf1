// `resource`, `http` and `image.GetMetadata`: the libraries that ask the cluster, a server or a registry.
import type { ClusterRead, HttpQuestion, KubeObject, ObjectSelection, ServedKind } from '@usher/api';
import { messageOf } from '@usher/basics';
import { Boxed, CelError, ITEM_WORK, method, Suspension, toJson, types } from '@usher/cel';
import type { AuthorizerAnswer, AuthorizerQuestion, Library, Overload, Result, Run, Type, Value } from '@usher/cel';
import { isJsonObject, stringifyJson, type Json, type JsonObject } from '@usher/json';
import { reviewAccess } from './access-review.ts';
import { parseAsGo } from './encodings.ts';

/** Each method answers, fails, or throws a Suspension. */
export interface Outside {
  kind(read: ClusterRead): ServedKind | undefined;
  get(read: ClusterRead, name: string, namespace: string): KubeObject | undefined;
  list(read: ClusterRead, selection: ObjectSelection): readonly KubeObject[];
  authorize(question: AuthorizerQuestion): AuthorizerAnswer;
  http(question: HttpQuestion): { status: number; body: Json };
  imageData(image: string): JsonObject;
}

const { dyn, map, string } = types;
const [record, strings] = [map(string, dyn), map(string, string)];
const gvrType = types.opaque('schema.GroupVersionResource');

/** The types of the variables. */
export const CLIENT_TYPES = {
  resource: types.opaque('resource.Context'),
  http: types.opaque('http.Context'),
  image: types.opaque('imagedata.Context'),
};

/** The value of one of those variables. */
export class Client extends Boxed {
  constructor(
    readonly typeName: string,
    readonly outside: Outside,
    /** The only one that a namespaced policy can read. */
    readonly namespace = '',
    readonly caBundle?: string,
  ) {
    super();
  }
}

class Gvr extends Boxed {
  constructor(readonly served: ServedKind) {
    super();
  }

  get typeName(): string {
    return gvrType.name;
  }
}

/** Declares a method in both of its spellings. It gets the arguments as a list, and a failure becomes its error. */
function asking<Args extends unknown[]>(
  name: string,
  [receiver, parameters, result]: [Type, Type[], Type],
  failure: string,
  ask: (client: Client, args: Args, run: Run) => unknown,
): Overload[] {
  const implementation = (client: Client, ...rest: unknown[]): Result => {
    const run = rest.pop() as Run;
    let answer: unknown;
    try {
      answer = ask(client, rest as Args, run);
    } catch (thrown) {
      // What is no Error is a signal to the evaluator, such as a Suspension.
      if (thrown instanceof Suspension || !(thrown instanceof Error)) throw thrown;
      return new CelError(`${failure}: ${messageOf(thrown)}`);
    }
    return answer as Value;
  };
  const spellings = [name, name.charAt(0).toLowerCase() + name.slice(1)];
  return spellings.map((spelling) => method(spelling, [receiver, ...parameters], result, implementation));
}

function json(value: Value, run: Run): Json {
  const converted = toJson(value);
  if (converted instanceof CelError) throw new Error(converted.message);
  run.work(stringifyJson(converted).length * 8);
  return converted;
}

function stringMap(value: Value | undefined, run: Run): Record<string, string> {
  const converted = json(value ?? {}, run) as JsonObject;
  if (Object.values(converted).some((each) => typeof each !== 'string')) throw new Error('a value is not a string');
  return converted as Record<string, string>;
}

/** The API server knows no cluster-wide kind under a namespace, which keeps a namespaced policy from reading one. */
const isMisplaced = (outside: Outside, read: ClusterRead, namespace: string): boolean =>
  namespace !== '' && outside.kind(read)?.namespaced === false;

/** A namespaced policy leaves out the namespace. A kind is named by two strings, or by what `ToGVR` gave. */
function resourceFunctions(namespaced: boolean): Overload[] {
  const place = namespaced ? [] : [string];
  const reading = <Args extends unknown[]>(
    name: string,
    parameters: Type[],
    read: (outside: Outside, kind: ClusterRead, namespace: string, args: Args, run: Run) => unknown,
  ): Overload[] =>
    [[string, string], [gvrType]].flatMap((kind) =>
      asking<unknown[]>(
        name,
        [CLIENT_TYPES.resource, [...kind, ...place, ...parameters], record],
        `failed to ${name.toLowerCase()} resource`,
        (client, args, run) => {
          const [first, second] = args.splice(0, kind.length) as [string | Gvr, string];
          const { apiVersion, resource } =
            first instanceof Gvr ? first.served : { apiVersion: first, resource: second };
          const namespace = namespaced ? client.namespace : (args.shift() as string);
          return read(client.outside, { apiVersion, resource }, namespace, args as Args, run);
        },
      ),
    );
  const list = (outside: Outside, read: ClusterRead, namespace: string, [labels]: [Value?], run: Run): unknown => {
    if (isMisplaced(outside, read, namespace)) throw new Error(`${read.resource} are not in a namespace`);
    const items = outside.list(read, { namespace, ...(labels && { labels: { matchLabels: stringMap(labels, run) } }) });
    run.work(items.length * ITEM_WORK);
    return { apiVersion: read.apiVersion, kind: `${outside.kind(read)?.kind}List`, metadata: {}, items };
  };
  return [
    ...reading<[string]>('Get', [string], (outside, read, namespace, [name]) =>
      isMisplaced(outside, read, namespace) ? null : (outside.get(read, name, namespace) ?? null),
    ),
    ...reading('List', [], list),
    ...reading('List', [strings], list),
    ...(namespaced ? [[]] : [[], place]).flatMap((where) =>
      asking<[string, string, ...Value[]]>(
        'Post',
        [CLIENT_TYPES.resource, [string, string, ...where, record], record],
        'failed to create resource',
        ({ outside, namespace }, [apiVersion, resource, ...rest], run) => {
          const body = json(rest.pop() as Value, run) as JsonObject;
          const target = { apiVersion, resource, namespace: namespace || (rest[0] as string | undefined) };
          return reviewAccess(target, body, (question) => outside.authorize(question));
        },
      ),
    ),
    ...asking<[string, string]>(
      'ToGVR',
      [CLIENT_TYPES.resource, [string, string], gvrType],
      'failed to map kind to resource',
      ({ outside }, [apiVersion, kind]) => {
        const served = outside.kind({ apiVersion, kind });
        if (!served) throw new Error(`no matches for kind "${kind}" in version "${apiVersion}"`);
        return new Gvr(served);
      },
    ),
  ];
}

/** An object gains `statusCode`. Any other body goes under `body`. */
function request({ outside, caBundle }: Client, question: HttpQuestion, run: Run): Value {
  const { status, body } = outside.http({ ...question, ...(caBundle && { caBundle }) });
  const value = asGo(body, run);
  return { ...(isJsonObject(body) ? (value as object) : { body: value }), statusCode: status };
}

export function asGo(value: Json, run: Run): Value {
  const text = stringifyJson(value);
  run.work(text.length * 4);
  return parseAsGo(text);
}

const httpFunctions = [
  ...[[], [strings]].flatMap((headers) => [
    ...asking<[string, Value?]>(
      'Get',
      [CLIENT_TYPES.http, [string, ...headers], dyn],
      'request failed',
      (client, [url, given], run) => request(client, { method: 'GET', url, headers: stringMap(given, run) }, run),
    ),
    ...asking<[string, Value, Value?]>(
      'Post',
      [CLIENT_TYPES.http, [string, dyn, ...headers], dyn],
      'request failed',
      (client, [url, body, given], run) =>
        request(
          client,
          { method: 'POST', url, headers: stringMap(given, run), body: stringifyJson(json(body, run)) },
          run,
        ),
    ),
  ]),
  ...asking<[string]>(
    'Client',
    [CLIENT_TYPES.http, [string], CLIENT_TYPES.http],
    'request failed',
    (client, [caBundle]) =>
      caBundle ? new Client(client.typeName, client.outside, client.namespace, caBundle) : client,
  ),
];

const imageFunctions = asking<[string]>(
  'GetMetadata',
  [CLIENT_TYPES.image, [string], dyn],
  'failed to get image data',
  ({ outside }, [image], run) => asGo(outside.imageData(image), run),
);

export function outsideLibrary(namespaced: boolean): Library {
  return { functions: [...resourceFunctions(namespaced), ...httpFunctions, ...imageFunctions] };
}
