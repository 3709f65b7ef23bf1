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
import type { Lookups } from '../lookups.ts';
import { HIT, matchRules, type Hit } from './match-rules.ts';
import { compileRule, type CompiledRule } from './rules.ts';

export type Selection = Hit | { readonly hit: false; readonly reason: string };

const NO_RULE: Selection = { hit: false, reason: 'no rule covers the request' };
const EXCLUDED: Selection = { hit: false, reason: 'excludeResourceRules cover the request' };
const OTHER_OBJECT: Selection = { hit: false, reason: "objectSelector does not match the object's labels" };
const OTHER_NAMESPACE: Selection = { hit: false, reason: "namespaceSelector does not match the namespace's labels" };

/** The review, as far as matching needs it. */
export interface Matchable {
  readonly request: AdmissionRequest;
  readonly current: AdmissionRequest;
  readonly stamp: number;
  readonly lookups: Lookups;
}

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
  select(review: Matchable): Selection {
    if (this.#stamp !== review.stamp) {
      this.#selection = this.#judge(review);
      this.#stamp = review.stamp;
    }
    return this.#selection;
  }

  /** The namespace comes last: a failure to read it matters only if all the rest matches. */
  #judge(review: Matchable): Selection {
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

export function labelsOf({ metadata }: JsonObject): Labels {
  return isJsonObject(metadata) && isJsonObject(metadata.labels) ? (metadata.labels as Labels) : undefined;
}

function selectsObject(selector: LabelMatcher, { operation, object, oldObject }: AdmissionRequest): boolean {
  // The options of an exec or a proxy cannot have labels, so even `DoesNotExist` fails on them.
  if (operation === 'CONNECT') return false;
  return (object != null && selector(labelsOf(object))) || (oldObject != null && selector(labelsOf(oldObject)));
}

function selectsNamespace(selector: LabelMatcher, review: Matchable): boolean {
  const { resource, subResource, operation, namespace, name, object } = review.current;
  if (resource.resource !== 'namespaces') {
    return !namespace || selector(review.lookups.namespace(namespace).metadata.labels);
  }
  const isWritten = !subResource && (operation === 'CREATE' || operation === 'UPDATE');
  if (isWritten) return selector(object && labelsOf(object));
  return selector(review.lookups.namespace(namespace || (name ?? '')).metadata.labels);
}
