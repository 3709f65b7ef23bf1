import type { KubeObject } from '@usher/api';
import { ENTRIES } from '@usher/dialects';
import {
  ADMISSION_API_VERSION,
  asStableVersion,
  type AdmissionPolicy,
  type AdmissionPolicyBinding,
} from '@usher/dialects/kubernetes';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { compareProblems, decodeDocument, isError, STATIC_SUFFIX, type Document, type Problem } from '@usher/manifests';
import { importLoneBinding, importPolicy, refusal, type Valid, type Written } from './import-policies.ts';
import { describeObject, mappingOf, renamed, withoutServerFields, type Conversion } from './objects.ts';

export interface ImportOptions {
  /** More objects among which to look for parameters. */
  clusterObjects?: readonly KubeObject[];
  /** Turns a webhook's Service into the URL by which Pods reach it. */
  serviceUrls?: boolean;
}

/** The valid objects by `kind/name`, with undefined for each that is not. */
type Index = Map<string, Valid | undefined>;

const KINDS = ENTRIES.flatMap(({ present }) => present?.kinds ?? []);

const isSupported = ({ kind }: JsonObject): boolean => KINDS.some((each) => each.kind === kind);
const withSuffix = (name: string): string => (name.endsWith(STATIC_SUFFIX) ? name : name + STATIC_SUFFIX);
const isPolicy = (each: Valid): each is Valid<AdmissionPolicy> =>
  /^(?:Validating|Mutating)AdmissionPolicy$/.test(each.resource.kind);
const isBinding = (each: Valid): each is Valid<AdmissionPolicyBinding> => each.resource.kind.endsWith('Binding');

function keyOf(kind: Json | undefined, { name, namespace }: JsonObject): string {
  return [kind, namespace, name].join('/');
}

function withServiceUrl(webhook: Json): Json {
  const { service, ...client } = mappingOf(mappingOf(webhook).clientConfig);
  if (!isJsonObject(service) || !service.name || !service.namespace || client.url) return webhook;
  const url = `https://${String(service.name)}.${String(service.namespace)}.svc:${String(service.port ?? 443)}${String(service.path ?? '')}`;
  return { ...mappingOf(webhook), clientConfig: { ...client, url } };
}

function prepare(written: JsonObject, { serviceUrls }: ImportOptions): JsonObject {
  const object = withoutServerFields(asStableVersion(written));
  if (object.kind !== 'AdmissionPolicy') {
    // The API server clears the namespace of a cluster-wide object, and charts often set one.
    const { namespace, ...metadata } = mappingOf(object.metadata);
    object.metadata = metadata;
  }
  const spec = mappingOf(object.spec);
  // v1alpha1 lets this be left out, and it does not matter: a parameter that is not found is never inlined.
  if (isJsonObject(spec.paramRef))
    object.spec = { ...spec, paramRef: { parameterNotFoundAction: 'Deny', ...spec.paramRef } };
  if (serviceUrls && Array.isArray(object.webhooks)) object.webhooks = object.webhooks.map(withServiceUrl);
  return object;
}

function asRefusal(problem: Problem, object: JsonObject): Problem {
  const message = `${describeObject(object)} was not imported: ${problem.message}`;
  const isService = problem.field.endsWith('clientConfig.service');
  return {
    ...problem,
    message,
    ...(isService && { hint: 'if the caller can resolve cluster DNS names, add --service-urls' }),
  };
}

function indexValid(supported: Written[], problems: Problem[]): Index {
  const index: Index = new Map();
  for (const { object, document } of supported) {
    const { resource, problems: found } = decodeDocument({ ...document, value: object }, KINDS, 'api');
    for (const problem of found) problems.push(isError(problem) ? asRefusal(problem, object) : problem);
    const key = keyOf(object.kind, mappingOf(object.metadata));
    if (!index.has(key)) index.set(key, resource && { object, document, resource });
    else problems.push(refusal({ object, document }, ['metadata', 'name'], 'an earlier object has this name'));
  }
  return index;
}

/** In groups that stand or fall together: a policy with its bindings, or one object. */
function withoutParameters(index: Index, supplied: readonly KubeObject[], problems: Problem[]): Written[][] {
  const valid = [...index.values()].filter((each) => each !== undefined);
  const bindingsOf = new Map<Valid, Valid<AdmissionPolicyBinding>[]>(
    valid.filter(isPolicy).map((policy) => [policy, []]),
  );
  const lone: Written[][] = [];
  for (const binding of valid.filter(isBinding)) {
    const key = keyOf(binding.resource.kind.replace(/Binding$/, ''), { name: binding.resource.spec.policyName });
    const policy = index.get(key);
    if (policy) bindingsOf.get(policy)?.push(binding);
    else if (index.has(key)) problems.push(refusal(binding, ['spec', 'policyName'], 'its policy is invalid'));
    else lone.push(importLoneBinding(binding, problems));
  }
  const groups = valid
    .filter((each) => !isBinding(each))
    .map((each): Written[] =>
      isPolicy(each) ? importPolicy(each, bindingsOf.get(each) ?? [], supplied, problems) : [each],
    );
  return [...groups, ...lone];
}

/** Adds the suffix, and validates again: a name or an expression may have grown too long, or a name may now clash. */
function asStatic(group: Written[], taken: Set<string>, problems: Problem[]): JsonObject[] {
  const before = problems.length;
  const objects = group.map((written) => {
    const { object: api, document } = written;
    const object = api.apiVersion === ADMISSION_API_VERSION ? renamed(api, withSuffix) : api;
    for (const { field, message } of decodeDocument({ ...document, value: object }, KINDS, 'static').problems.filter(
      isError,
    )) {
      problems.push(refusal(written, [], `as a static manifest it is invalid: ${field}: ${message}`));
    }
    const key = keyOf(object.kind, mappingOf(object.metadata));
    if (taken.has(key))
      problems.push(refusal(written, ['metadata', 'name'], `there is another ${describeObject(object)}`));
    taken.add(key);
    return object;
  });
  if (problems.length === before) return objects;
  for (const each of group.length > 1 ? group : []) {
    problems.push(refusal(each, [], 'a policy and its bindings are imported together'));
  }
  return [];
}

/** Turns objects in API form into static manifests. Lists must have been expanded. */
export function importObjects(documents: readonly Document[], options: ImportOptions = {}): Conversion {
  const problems: Problem[] = [];
  const supported: Written[] = [];
  const others: Written[] = [];
  for (const document of documents) {
    const { value } = document;
    if (!isJsonObject(value) || !value.kind)
      problems.push(document.problemAt([], 'this is no Kubernetes object: it has no kind'));
    else if (isSupported(value)) supported.push({ object: prepare(value, options), document });
    else others.push({ object: { ...value, metadata: mappingOf(value.metadata) }, document });
  }

  const parameterKinds = new Set(supported.map(({ object }) => mappingOf(mappingOf(object.spec).paramKind).kind));
  for (const other of others.filter(({ object }) => !parameterKinds.has(object.kind))) {
    problems.push(refusal(other, ['kind'], 'it is no admission object, and no policy takes its kind as a parameter'));
  }
  const supplied = [...others.map(({ object }) => object as KubeObject), ...(options.clusterObjects ?? [])];
  const taken = new Set<string>();
  const groups = withoutParameters(indexValid(supported, problems), supplied, problems);
  return {
    objects: groups.flatMap((group) => asStatic(group, taken, problems)),
    problems: problems.sort(compareProblems),
  };
}
