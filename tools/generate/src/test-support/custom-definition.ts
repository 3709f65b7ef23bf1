const text = { type: 'string' };
const item = { type: 'object', properties: { weight: { type: 'integer', default: 1 }, note: text } };
const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const metadata = { type: 'object' };

const properties = {
  size: { type: 'string', default: 'small' },
  on: { type: 'boolean' },
  kept: { type: 'string', nullable: true, default: 'x' },
  nested: { ...item, default: {} },
  list: { type: 'array', items: item },
  defaultedItems: { type: 'array', items: { ...item, default: { note: 'a' } } },
  map: { type: 'object', additionalProperties: item },
  words: { type: 'object', additionalProperties: text },
  closed: { type: 'object' },
  open,
  partlyOpen: { ...open, properties: { item } },
  openItems: { type: 'array', 'x-kubernetes-preserve-unknown-fields': true, items: item },
  embedded: {
    type: 'object',
    'x-kubernetes-embedded-resource': true,
    properties: { apiVersion: text, kind: text, metadata, spec: item },
  },
};

/** Uses everything in a schema that bears on pruning and defaulting. */
export const CUSTOM_DEFINITION = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Cluster',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: {
          openAPIV3Schema: { type: 'object', properties: { metadata, spec: { type: 'object', properties }, status: item } },
        },
      },
    ],
  },
};
