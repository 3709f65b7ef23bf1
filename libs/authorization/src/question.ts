import { createHash } from 'node:crypto';
import type { Value } from '@usher/cel';
import {
  parseFieldSelector,
  parseLabelSelector,
  type ResourceAttributes,
  type SelectorAttributes,
  type SelectorRequirement,
  type SubjectAccessReviewSpec,
} from '@usher/api';

/** Longer cache keys are hashed, so that 8192 of them stay within a few megabytes whatever callers send. */
const LONGEST_PLAIN_KEY = 1024;
/** Upstream's bound on the attributes that a requester chooses: at this size and above, nothing is cached. */
const UNCACHEABLE_BYTES = 10_000;
const OPERATORS = new Set(['In', 'NotIn', 'Exists', 'DoesNotExist']);

/** One request for access, in each form that a chain needs. A form is made once, when first used. */
export class Question {
  /** As kube-apiserver would send it. */
  readonly spec: SubjectAccessReviewSpec;
  #key: string | undefined;
  #request: Value | undefined;

  constructor(spec: SubjectAccessReviewSpec) {
    this.spec = canonicalSpec(spec);
  }

  /** The same for identical questions, and only for those. */
  get key(): string {
    if (this.#key !== undefined) return this.#key;
    const text = JSON.stringify(this.spec);
    return (this.#key = text.length > LONGEST_PLAIN_KEY ? createHash('sha256').update(text).digest('base64') : text);
  }

  /** CEL's `request`. */
  get request(): Value {
    return (this.#request ??= requestValue(this.spec));
  }

  get cacheable(): boolean {
    const { fieldSelector: _f, labelSelector: _l, ...attributes } = this.spec.resourceAttributes ?? {};
    const chosen = Object.values({ ...attributes, ...this.spec.nonResourceAttributes });
    return Buffer.byteLength(chosen.join('')) < UNCACHEABLE_BYTES;
  }
}

/** Empty values are left out, keys have one order, and selectors are requirements, never raw text. */
export function canonicalSpec(spec: SubjectAccessReviewSpec): SubjectAccessReviewSpec {
  const { resourceAttributes, nonResourceAttributes: other, user, groups, extra, uid } = spec;
  if (!resourceAttributes === !other) {
    throw new TypeError('exactly one of resourceAttributes and nonResourceAttributes must be set');
  }
  // Go writes an empty list as null.
  const extras =
    extra &&
    Object.keys(extra)
      .sort()
      .map((key) => [key, extra[key] ?? []] as const);
  return {
    resourceAttributes: resourceAttributes ? canonicalAttributes(resourceAttributes) : undefined,
    nonResourceAttributes: other ? { path: other.path || undefined, verb: other.verb || undefined } : undefined,
    user: user || undefined,
    groups: groups?.length ? groups : undefined,
    extra: extras?.length ? Object.fromEntries(extras) : undefined,
    uid: uid || undefined,
  };
}

function canonicalAttributes(attributes: ResourceAttributes): ResourceAttributes {
  return {
    namespace: attributes.namespace || undefined,
    verb: attributes.verb || undefined,
    group: attributes.group || undefined,
    version: attributes.version || undefined,
    resource: attributes.resource || undefined,
    subresource: attributes.subresource || undefined,
    name: attributes.name || undefined,
    fieldSelector: canonicalSelector(attributes.fieldSelector, parseFieldSelector),
    labelSelector: canonicalSelector(attributes.labelSelector, parseLabelSelector),
  };
}

/** Dropping what cannot be understood is safe: a selector only narrows, so the question gets broader. */
function canonicalSelector(
  selector: SelectorAttributes | undefined,
  parse: (text: string) => SelectorRequirement[] | undefined,
): SelectorAttributes | undefined {
  if (!selector) return undefined;
  const requirements = (selector.rawSelector ? parse(selector.rawSelector) : selector.requirements)
    ?.filter(({ operator }) => OPERATORS.has(operator))
    .map(({ key, operator, values }) => ({ key, operator, values: values?.length ? values : undefined }));
  return requirements?.length ? { requirements } : undefined;
}

function requestValue(spec: SubjectAccessReviewSpec): Value {
  const {
    resourceAttributes: given,
    nonResourceAttributes: other,
    user = '',
    uid = '',
    groups = [],
    extra = {},
  } = spec;
  if (!given) {
    return { user, uid, groups, extra, nonResourceAttributes: { path: other?.path ?? '', verb: other?.verb ?? '' } };
  }
  const { namespace = '', verb = '', group = '', version = '', resource = '', subresource = '', name = '' } = given;
  const resourceAttributes: Record<string, Value> = { namespace, verb, group, version, resource, subresource, name };
  if (given.fieldSelector) resourceAttributes.fieldSelector = selectorValue(given.fieldSelector);
  if (given.labelSelector) resourceAttributes.labelSelector = selectorValue(given.labelSelector);
  return { user, uid, groups, extra, resourceAttributes };
}

function selectorValue({ requirements = [] }: SelectorAttributes): Value {
  return { requirements: requirements.map(({ key, operator, values = [] }) => ({ key, operator, values })) };
}
