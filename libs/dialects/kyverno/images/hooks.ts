// An ImageValidatingPolicy is two hooks of one name: one pins tags to their digests, and one verifies.
import type { HookDefinition, MatchCriteria, Rule } from '@usher/admission';
import { parseImageName } from '@usher/api';
import { definitionOf } from '../hooks.ts';
import type { PolicyException } from '../types.ts';
import { registriesIn } from './patterns.ts';
import type { ImagePolicy, ImageSpec } from './types.ts';

const EPHEMERAL = 'pods/ephemeralcontainers';

const has = (listed: readonly string[] | undefined, ...wanted: string[]): boolean =>
  listed?.some((each) => each === '*' || wanted.includes(each)) ?? false;

/** `kubectl debug` adds a container through a subresource, which a rule on Pods would otherwise miss. */
function withEphemeralContainers(match: MatchCriteria): MatchCriteria {
  const extended = (rules: readonly Rule[]): Rule[] => [
    ...rules,
    ...rules
      .filter((rule) => has(rule.apiGroups, '') && has(rule.resources, 'pods'))
      .filter((rule) => has(rule.operations, 'CREATE', 'UPDATE'))
      .map((rule) => ({ ...rule, apiGroups: [''], resources: [EPHEMERAL], operations: ['UPDATE'] })),
  ];
  const { resourceRules, excludeResourceRules } = match;
  return {
    ...match,
    ...(resourceRules && { resourceRules: extended(resourceRules) }),
    // Only Pods that are left out by name are left out of this too.
    ...(excludeResourceRules && {
      excludeResourceRules: excludeResourceRules.flatMap((rule) => (rule.resourceNames ? extended([rule]) : [rule])),
    }),
  };
}

function registriesOf({ matchImageReferences = [], attestors = [] }: ImageSpec): string[] {
  const ofImages = matchImageReferences.flatMap(({ glob }) => (glob ? registriesIn(glob) : []));
  const ofSignatures = attestors.flatMap(
    ({ cosign }) => parseImageName(cosign?.source?.repository ?? '')?.registry ?? [],
  );
  return [...new Set([...ofImages, ...ofSignatures])];
}

export function imageHooksOf(
  policy: ImagePolicy,
  exceptions: readonly PolicyException[],
): [verifying: HookDefinition, pinning?: HookDefinition] {
  const { spec } = policy;
  const plain = definitionOf(policy, exceptions);
  const verifying = {
    ...plain,
    match: withEphemeralContainers(plain.match),
    callsOutside: true,
    registries: registriesOf(spec),
  };
  if (!spec.validationConfigurations.mutateDigest || !spec.evaluation.admission.enabled) return [verifying];
  const { actions: _actions, messages: _messages, report: _report, ...shared } = verifying;
  // Another webhook may inject a container after the first call.
  return [
    verifying,
    { ...shared, plugin: 'ImageDigestPinning', phase: 'mutate', onlyIn: 'admission', reinvocationPolicy: 'IfNeeded' },
  ];
}
