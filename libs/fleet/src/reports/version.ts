import { fullName, type HookDefinition } from '@usher/admission';
import type { Bus } from '@usher/bus';
import { describeHooks, otherRulesOf } from '@usher/dialects';
import type { Configuration } from '@usher/manifests';
import type { Activation, Entry } from '../entry.ts';
import { shortVersion, unpackSnapshot } from '../snapshot.ts';
import { changesBetween, type ObjectChange } from './changes.ts';
import { OperatorError, versionNamed } from './naming.ts';

export interface PolicySummary {
  readonly name: string;
  readonly kind: string;
  readonly phase: 'mutate' | 'validate' | 'other';
  readonly tier?: string;
  readonly failurePolicy?: string;
  /** Such as `Deny` or `Mutate`. Empty for a policy that nothing binds. */
  readonly actions: readonly string[];
  readonly resources: readonly string[];
}

/** What `GET /version` answers. */
export interface VersionReport {
  readonly version: string;
  readonly state: 'live' | 'candidate' | 'earlier';
  readonly revision?: string | undefined;
  /** Each time that it went live, the latest first. */
  readonly activations: readonly Activation[];
  readonly policies: readonly PolicySummary[];
  /** The version from which `changes` lead to this one. Null if the one before is no longer stored. */
  readonly against: string | null;
  readonly changes: readonly ObjectChange[];
}

function actionsOf({ phase, bindings, actions = ['Deny'] }: HookDefinition): readonly string[] {
  if (bindings?.length === 0) return [];
  if (phase === 'mutate') return ['Mutate'];
  return [...new Set(bindings?.flatMap(({ validationActions }) => validationActions ?? actions) ?? actions)];
}

function policiesIn(configuration: Configuration): PolicySummary[] {
  const hooks = describeHooks(configuration).map((hook) => ({
    name: fullName(hook),
    kind: hook.source.kind,
    phase: hook.phase,
    tier: hook.tier,
    failurePolicy: hook.failurePolicy,
    actions: actionsOf(hook),
    resources: [...new Set(hook.match.resourceRules?.flatMap(({ resources = [] }) => resources))],
  }));
  const others = otherRulesOf(configuration).map(
    ({ name, kind, traits }): PolicySummary => ({ name, kind, phase: 'other', actions: traits, resources: [] }),
  );
  return [...hooks, ...others];
}

/** The version that this one last replaced or, for a candidate, would replace. */
function versionBefore({ history }: Entry, version: string, isCandidate: boolean): string | undefined {
  const earlier = isCandidate ? history : history.slice(history.findIndex((each) => each.version === version));
  return earlier.find((each) => each.version !== version)?.version;
}

async function configurationOf(bus: Bus, version: string): Promise<Configuration | undefined> {
  const document = await bus.objects.get(version);
  return document && (await unpackSnapshot(version, async () => document, { withModules: false })).configuration;
}

/** `text` and `againstText` name versions as an operator does. */
export async function describeVersion(
  bus: Bus,
  entry: Entry | undefined,
  text: string,
  againstText?: string,
): Promise<VersionReport> {
  if (!entry) throw new OperatorError(404, 'no version is live yet');
  const version = versionNamed(text, entry);
  const candidate = entry.candidate?.version === version ? entry.candidate : undefined;
  const against = againstText ? versionNamed(againstText, entry) : versionBefore(entry, version, Boolean(candidate));
  const configuration = await configurationOf(bus, version);
  const before = against ? await configurationOf(bus, against) : undefined;
  if (!configuration || (againstText && !before)) {
    throw new OperatorError(404, `version ${shortVersion((configuration && against) || version)} is no longer stored`);
  }
  const activations = entry.history.filter((each) => each.version === version);
  return {
    version,
    state: candidate ? 'candidate' : version === entry.version ? 'live' : 'earlier',
    revision: (candidate ?? activations[0])?.revision,
    activations,
    policies: policiesIn(configuration),
    against: (before && against) ?? null,
    changes: before ? changesBetween(before, configuration) : [],
  };
}
