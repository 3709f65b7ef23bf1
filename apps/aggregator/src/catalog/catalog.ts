// The live version's policies and exceptions, from what each format declares.
import { fullName, type ExceptionDefinition, type HookDefinition, type Source } from '@usher/admission';
import { addToGroup } from '@usher/basics';
import { describeExceptions, sharesOf } from '@usher/dialects';
import type { Configuration, Resource } from '@usher/manifests';
import { AUTHORIZER_KIND, policyRow } from '../counts/rows.ts';

export interface Listing {
  readonly name: string;
  readonly kind: string;
  readonly format: string;
  readonly tier?: string;
  /** Such as `Deny` or `Mutate`. Empty for a policy that nothing binds. */
  readonly actions: readonly string[];
  readonly resources: readonly string[];
  readonly failsOpen: boolean;
}

export interface Policy {
  readonly listing: Listing;
  /** Where its counts are. */
  readonly row: string;
  /** What a search looks through, in lower case. */
  readonly words: string;
  readonly messages: readonly string[];
  /** Absent for a rule of authorization. */
  readonly hook?: HookDefinition;
  readonly source?: Source;
}

export interface Catalog {
  readonly version: string;
  /** By name. */
  readonly policies: readonly Policy[];
  /** The soonest to expire first. */
  readonly exceptions: readonly ExceptionDefinition[];
  exceptionsOf(policy: Policy): ExceptionDefinition[];
  resourceOf(source: Source, tier?: string): Resource | undefined;
}

function actionsOf({ phase, bindings, actions = ['Deny'] }: HookDefinition): readonly string[] {
  if (bindings?.length === 0) return [];
  if (phase === 'mutate') return ['Mutate'];
  return [...new Set(bindings?.flatMap(({ validationActions }) => validationActions ?? actions) ?? actions)];
}

function policyOf(listing: Listing, rest: Omit<Policy, 'listing' | 'words'>): Policy {
  const words = [listing.name, listing.kind, ...listing.resources, ...rest.messages].join('\n').toLowerCase();
  return { listing, words, ...rest };
}

function hookPolicy(format: string, hook: HookDefinition): Policy {
  const { source, tier, plugin, messages = [] } = hook;
  const resources = [...new Set(hook.match.resourceRules?.flatMap(({ resources = [] }) => resources))];
  const [name, failsOpen] = [fullName(hook), hook.failurePolicy === 'Ignore'];
  return policyOf(
    { name, kind: source.kind, format, tier, actions: actionsOf(hook), resources, failsOpen },
    { row: policyRow(plugin, tier, name), messages, hook, source },
  );
}

function policiesIn(configuration: Configuration): Policy[] {
  const declared = sharesOf(configuration).flatMap(([dialect, resources]) => [
    ...dialect.hooks(resources).map((hook) => hookPolicy(dialect.name, hook)),
    ...(dialect.otherRules?.(resources) ?? []).map(({ name, kind, traits, messages }) =>
      policyOf(
        { name, kind, format: dialect.name, actions: traits, resources: [], failsOpen: false },
        { row: policyRow(kind, undefined, name), messages, source: { kind, metadata: { name } } },
      ),
    ),
  ]);
  const authorizers = (configuration.authorization?.authorizers ?? []).map(({ name, webhook }) => {
    const facts = { actions: ['Allow', 'Deny'], resources: [], failsOpen: webhook.failurePolicy !== 'Deny' };
    return policyOf(
      { name, kind: AUTHORIZER_KIND, format: 'kubernetes', ...facts },
      { row: policyRow(AUTHORIZER_KIND, undefined, name), messages: [] },
    );
  });
  return [...declared, ...authorizers].sort(
    ({ listing: a }, { listing: b }) => +(a.name > b.name) - +(a.name < b.name),
  );
}

const expiryOf = ({ expires }: ExceptionDefinition): number =>
  expires ? Date.parse(expires) : Number.MAX_SAFE_INTEGER;

export function catalogOf(version: string, configuration: Configuration): Catalog {
  const exceptions = describeExceptions(configuration).sort((a, b) => expiryOf(a) - expiryOf(b));
  const byPolicy = new Map<string, ExceptionDefinition[]>();
  for (const exception of exceptions) {
    for (const name of exception.policies) {
      addToGroup(byPolicy, name, exception);
    }
  }
  return {
    version,
    policies: policiesIn(configuration),
    exceptions,
    exceptionsOf: ({ hook }) => [
      ...new Set(hook && [hook.name, fullName(hook)].flatMap((name) => byPolicy.get(name) ?? [])),
    ],
    resourceOf: ({ kind, metadata }, tier) =>
      configuration.resources.find(
        (each) =>
          each.kind === kind &&
          each.metadata.name === metadata.name &&
          each.metadata.namespace === metadata.namespace &&
          (tier === undefined || (each.tier ?? 'static') === tier),
      ),
  };
}
