// Whether rules cover a request, and in which API version the hook must then see it.
import type { AdmissionRequest } from '@usher/api';
import { apiVersionOf } from '@usher/objects';
import type { Lookups } from '../lookups.ts';
import { coversRequest, lists, namesVersion, type CompiledRule } from './rules.ts';
import { equivalentsOf, sameVersion, type GroupVersion } from './versions.ts';

export interface Hit {
  readonly hit: true;
  /** The version to show the hook, when that is not the one that arrived. */
  readonly version?: GroupVersion;
  /** Set when the hook needs a version that Usher cannot give it: the hook's error, not a miss. */
  readonly problem?: string;
  /** Set when the rule names a version that may not exist. */
  readonly assumed?: true;
}

interface Asking {
  readonly request: AdmissionRequest;
  readonly lookups: Lookups;
}

export const HIT: Hit = { hit: true };

export function matchRules(rules: readonly CompiledRule[], equivalent: boolean, review: Asking): Hit | undefined {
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
function matchVersion(rules: readonly CompiledRule[], equivalent: boolean, review: Asking): Hit | undefined {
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
