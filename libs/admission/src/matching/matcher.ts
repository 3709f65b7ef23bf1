import { isJsonObject, type JsonObject } from '@usher/json';
import {
  compileSelector,
  selectsEverything,
  type AdmissionRequest,
  type LabelMatcher,
  type LabelSelector,
  type Labels,
} from '@usher/api';
import type { MatchCriteria } from '../hooks.ts';
import type { ReviewState } from '../review-state.ts';
import { compileRule, coversRequest, lists, namesVersion, type CompiledRule } from './rules.ts';
import { apiVersionOf, equivalentsOf, sameVersion, type GroupVersion } from './versions.ts';

export interface Hit {
  readonly hit: true;
  /** The version to show the hook, when that is not the one that arrived. */
  readonly version?: GroupVersion;
  /** Set when the hook needs a version that Usher cannot give it: the hook's error, not a miss. */
  readonly problem?: string;
  /** Set when the rule names a version that may not exist. */
  readonly assumed?: true;
}

export type Selection = Hit | { readonly hit: false; readonly reason: string };

const HIT: Hit = { hit: true };
const NO_RULE: Selection = { hit: false, reason: 'no rule covers the request' };
const EXCLUDED: Selection = { hit: false, reason: 'excludeResourceRules cover the request' };
const OTHER_OBJECT: Selection = { hit: false, reason: "objectSelector does not match the object's labels" };
const OTHER_NAMESPACE: Selection = { hit: false, reason: "namespaceSelector does not match the namespace's labels" };

const NAME_LABEL = 'kubernetes.io/metadata.name';

/** Rules and selectors. Hooks with equal criteria share one matcher, which then judges each request once. */
export class Matcher {
  /** Undefined for a binding without rules, which covers whatever its policy does. */
  readonly rules: readonly CompiledRule[] | undefined;
  readonly readsNamespace: boolean;
  readonly #exclusions: readonly CompiledRule[];
  readonly #equivalent: boolean;
  readonly #objectSelector: LabelMatcher | undefined;
  readonly #namespaceSelector: LabelMatcher | undefined;
  #stamp = 0;
  #selection = NO_RULE;

  constructor(criteria: MatchCriteria, withoutRules: 'all' | 'nothing') {
    const rules = (criteria.resourceRules ?? []).map(compileRule);
    this.rules = rules.length === 0 && withoutRules === 'all' ? undefined : rules;
    this.#exclusions = (criteria.excludeResourceRules ?? []).map(compileRule);
    this.#equivalent = criteria.matchPolicy !== 'Exact';
    this.#objectSelector = optionalSelector(criteria.objectSelector);
    this.#namespaceSelector = optionalSelector(criteria.namespaceSelector);
    const { matchLabels, matchExpressions } = criteria.namespaceSelector ?? {};
    const keys = [...Object.keys(matchLabels ?? {}), ...(matchExpressions ?? []).map(({ key }) => key)];
    this.readsNamespace = keys.some((key) => key !== NAME_LABEL);
  }

  /** Throws what a lookup throws. */
  select(review: ReviewState): Selection {
    if (this.#stamp !== review.stamp) {
      this.#selection = this.#judge(review);
      this.#stamp = review.stamp;
    }
    return this.#selection;
  }

  /** The namespace comes last: a failure to read it matters only if all the rest matches. */
  #judge(review: ReviewState): Selection {
    const request = review.current;
    if (this.#objectSelector && !selectsObject(this.#objectSelector, request)) return OTHER_OBJECT;
    const hit = this.rules ? matchRules(this.rules, this.#equivalent, review) : HIT;
    if (!hit) return NO_RULE;
    const exclusion = matchRules(this.#exclusions, this.#equivalent, review);
    if (exclusion && !exclusion.assumed) return EXCLUDED;
    if (this.#namespaceSelector && !selectsNamespace(this.#namespaceSelector, review)) return OTHER_NAMESPACE;
    return hit;
  }
}

const optionalSelector = (selector: LabelSelector | undefined): LabelMatcher | undefined =>
  selectsEverything(selector) ? undefined : compileSelector(selector);

function labelsOf({ metadata }: JsonObject): Labels {
  return isJsonObject(metadata) && isJsonObject(metadata.labels) ? (metadata.labels as Labels) : undefined;
}

function selectsObject(selector: LabelMatcher, { operation, object, oldObject }: AdmissionRequest): boolean {
  // The options of an exec or a proxy cannot have labels, so even `DoesNotExist` fails on them.
  if (operation === 'CONNECT') return false;
  return (object != null && selector(labelsOf(object))) || (oldObject != null && selector(labelsOf(oldObject)));
}

function selectsNamespace(selector: LabelMatcher, review: ReviewState): boolean {
  const { resource, subResource, operation, namespace, name, object } = review.current;
  if (resource.resource !== 'namespaces') {
    return !namespace || selector(review.lookups.namespace(namespace).metadata.labels);
  }
  const isWritten = !subResource && (operation === 'CREATE' || operation === 'UPDATE');
  if (isWritten) return selector(object && labelsOf(object));
  return selector(review.lookups.namespace(namespace || (name ?? '')).metadata.labels);
}

function matchRules(rules: readonly CompiledRule[], equivalent: boolean, review: ReviewState): Hit | undefined {
  const { request } = review;
  const asked = request.requestResource ?? request.resource;
  const wasConverted = !sameVersion(asked, request.resource);
  let covering: CompiledRule[] | undefined;
  for (const rule of rules) {
    if (!coversRequest(rule, request)) continue;
    if (!wasConverted && namesVersion(rule, asked)) return HIT;
    (covering ??= []).push(rule);
  }
  return covering && (equivalent || wasConverted) ? matchVersion(covering, equivalent, review) : undefined;
}

/** For rules that cover all but the version: the client's own, or the one that kube-apiserver converted it to. */
function matchVersion(rules: readonly CompiledRule[], equivalent: boolean, review: ReviewState): Hit | undefined {
  const { resource, requestResource } = review.request;
  const asked = requestResource ?? resource;
  const named = (version: GroupVersion): boolean => rules.some((rule) => namesVersion(rule, version));
  if (!named(asked)) {
    if (!equivalent) return undefined;
    if (named(resource)) return HIT;
    const mayShareStorage = resource.resource === 'events';
    if (!mayShareStorage && !rules.some((rule) => lists(rule.groups, resource.group))) return undefined;
  }

  const { versions, convertible } = equivalentsOf(review.request, review.lookups);
  const wanted = named(asked) ? asked : firstNamed(rules, versions, resource.group);
  if (!wanted) return undefined;
  if (convertible) return { hit: true, version: wanted };
  if (named(resource)) return HIT;
  const problem =
    `failed to convert object version: ${resource.resource} arrived as ${apiVersionOf(resource)}, and Usher cannot ` +
    `convert it to ${apiVersionOf(wanted)}; name that version in Usher's registration, so that kube-apiserver does`;
  return versions || wanted === asked ? { hit: true, problem } : { hit: true, problem, assumed: true };
}

/** Of an unknown resource, any version that a rule names in its group may exist. */
function firstNamed(
  rules: readonly CompiledRule[],
  known: readonly GroupVersion[] | undefined,
  group: string,
): GroupVersion | undefined {
  for (const rule of rules) {
    const versions = known ?? rule.versions.map((version) => ({ group, version }));
    const found = versions.find((version) => namesVersion(rule, version));
    if (found) return found;
  }
  return undefined;
}
