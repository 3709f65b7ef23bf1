// The form of a test suite. `usher test` checks suites against this schema, and schemas/ publishes it for editors.
import { getOwn, isJsonObject, type Json } from '@usher/json';
import type { Path } from '@usher/manifests';

/** The part of JSON Schema that `faultsOf` understands. */
export interface Schema {
  description?: string;
  type?: string | string[];
  enum?: readonly string[];
  properties?: Record<string, Schema>;
  additionalProperties?: false | Schema;
  required?: string[];
  items?: Schema;
  minItems?: number;
  minLength?: number;
}

const text = (description: string): Schema => ({ description, type: 'string', minLength: 1 });
const texts = (description: string): Schema => ({
  description,
  type: 'array',
  items: { type: 'string', minLength: 1 },
});
const input = (description: string): Schema => ({
  description: `${description} Inline, or the path of a file from the suite's directory.`,
  type: ['object', 'string'],
});
const fields = (description: string, properties: Record<string, Schema>, required: string[]): Schema => ({
  description,
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});

const AUTHORIZE = fields(
  'An authorization question: about a resource, or about a path.',
  {
    verb: text('Such as get, create or deletecollection.'),
    group: { description: 'The API group. The default is the core group.', type: 'string' },
    version: text('The API version. The default is v1.'),
    resource: text('The plural, such as pods.'),
    subresource: text('Such as exec.'),
    namespace: text('The namespace of the request.'),
    name: text('The name of the object.'),
    labelSelector: text('As kubectl takes it, such as app=web.'),
    fieldSelector: text('As kubectl takes it, such as spec.nodeName=a.'),
    path: text('A path that is no resource, such as /metrics.'),
  },
  ['verb'],
);

const EXPECT = fields(
  'What must come of it.',
  {
    verdict: { description: 'no-opinion is for authorization only.', enum: ['allow', 'deny', 'no-opinion'] },
    message: text("A part of a denial's message, or of an authorizer's reason."),
    warnings: texts('A part of each warning, in any order. An empty list means none.'),
    mutated: { description: 'Whether any policy changes the object or its Pod.', type: 'boolean' },
    object: input('Fields of the object after mutation. null means that a field is absent.'),
    pod: input('Fields of the Pod that a workload would create, after mutation.'),
  },
  ['verdict'],
);

const POLICY = text('The policy under test. It alone must account for the verdict. .static.k8s.io may be left off.');

const CASE = fields(
  'One input, which is object, review or authorize, and what must come of it.',
  {
    name: text('What the case shows.'),
    policy: POLICY,
    object: input('An object. It gets the defaults of a cluster.'),
    review: input('An AdmissionReview, judged as it stands.'),
    authorize: AUTHORIZE,
    oldObject: input('The stored object, for an update or for an authorization policy that reads it.'),
    operation: {
      description: 'The default is CREATE, or UPDATE with oldObject.',
      enum: ['CREATE', 'UPDATE', 'DELETE'],
    },
    namespace: text('For an object that names none. The default is default.'),
    user: text('Who asks.'),
    groups: texts("The user's groups. system:authenticated is added."),
    extra: { description: "The user's extra attributes.", type: 'object', additionalProperties: texts('Values.') },
    expect: EXPECT,
  },
  ['name', 'expect'],
);

const SIGNED_BY = texts('The names of the attestors that have signed it. * is any signer.');

const ATTESTATION = fields(
  'An attestation of the image.',
  {
    type: text('The URI of its predicate type.'),
    signedBy: SIGNED_BY,
    predicate: { description: 'What it says.', type: 'object' },
  },
  ['type', 'signedBy'],
);

const IMAGE = fields(
  'What its registry would say of an image.',
  {
    image: text('Its name. With a tag and a digest, the tag resolves to that digest.'),
    signedBy: SIGNED_BY,
    attestations: { type: 'array', items: ATTESTATION },
    config: { description: "The image's configuration, for policies that read it.", type: 'object' },
  },
  ['image'],
);

export const SUITE_SCHEMA: Schema = fields(
  'Cases for `usher test`.',
  {
    apiVersion: { enum: ['usher/v1'] },
    kind: { enum: ['TestSuite'] },
    policies: text("A policy repository, as for --policies, from the suite's own directory."),
    manifests: text(
      "A directory as for --manifests, from the suite's own. Without this or policies, it is the parent.",
    ),
    policy: { ...POLICY, description: 'The policy of each case that names none.' },
    clusterObjects: {
      description: 'Namespaces, CRDs and parameters of the cluster.',
      type: 'array',
      items: input('Objects.'),
    },
    images: { description: 'Stands in for registries. Any other image is then unsigned.', type: 'array', items: IMAGE },
    cases: { type: 'array', items: CASE, minItems: 1 },
  },
  ['apiVersion', 'kind', 'cases'],
);

const typeName = (value: Json): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
const TYPE_WORDS: Record<string, string> = {
  object: 'a map',
  array: 'a list',
  string: 'a string',
  boolean: 'true or false',
};

export function* faultsOf(value: Json, schema: Schema, path: Path = []): Iterable<[Path, string]> {
  const { properties = {}, additionalProperties, required = [], items, minItems = 0, minLength = 0 } = schema;
  const types = [schema.type ?? []].flat();
  if (schema.enum && !schema.enum.includes(value as string)) {
    yield [path, `must be ${schema.enum.join(' or ')}`];
  } else if (types.length && !types.includes(typeName(value))) {
    yield [path, `must be ${types.map((type) => TYPE_WORDS[type]).join(' or ')}`];
  } else if (typeof value === 'string') {
    if (value.length < minLength) yield [path, 'must not be empty'];
  } else if (Array.isArray(value)) {
    if (value.length < minItems) yield [path, 'must not be empty'];
    for (const [index, item] of value.entries()) yield* faultsOf(item, items ?? {}, [...path, index]);
  } else if (isJsonObject(value)) {
    for (const key of required) if (!Object.hasOwn(value, key)) yield [[...path, key], 'is required'];
    for (const [key, item] of Object.entries(value)) {
      const inner = getOwn(properties, key) ?? additionalProperties;
      if (inner === false)
        yield [[...path, key], `is not a field here: there are ${Object.keys(properties).join(', ')}`];
      else if (inner) yield* faultsOf(item, inner, [...path, key]);
    }
  }
}
