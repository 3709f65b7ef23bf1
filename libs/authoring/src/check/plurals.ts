// Without its definition a kind's plural is a guess, and a wrong guess slips past every rule that names the right one.
import { fullName } from '@usher/admission';
import type { Problem } from '@usher/manifests';
import { BUILT_IN_RESOURCES, select } from '@usher/objects';
import type { ResourceType } from '../cluster.ts';
import type { Policies } from '../policies.ts';

/** `redis` or `indices` for `redises` or `indexes`, and `mice` for `mouses`, but not `kafkatopics` for `kafkas`. */
function resembles(resource: string, guess: string): boolean {
  const shared = resource.endsWith('s') ? 3 : 1;
  return Math.abs(resource.length - guess.length) <= 4 && resource.startsWith(guess.slice(0, shared));
}

/** The resources that rules name in a group, each with a hook that does. */
function namedIn(group: string, { engine }: Policies): Map<string, string> {
  const named = new Map<string, string>();
  for (const hook of engine.hooks) {
    const rules = [hook, ...(hook.bindings ?? [])].flatMap(({ match }) => match?.resourceRules ?? []);
    for (const { apiGroups = [], resources = [] } of rules) {
      if (apiGroups.includes(group)) for (const each of resources) named.set(each.split('/')[0]!, fullName(hook));
    }
  }
  named.delete('*');
  return named;
}

function takenIn(group: string, { cluster }: Policies): Set<unknown> {
  const definitions = cluster.objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
  const specs = definitions.flatMap((each) => select(each, 'spec')).filter((spec) => spec.group === group);
  return new Set([
    ...[...BUILT_IN_RESOURCES, ...cluster.guesses.values()].filter((each) => each.group === group).map((each) => each.resource),
    ...specs.map((spec) => select(spec, 'names')[0]?.plural),
  ]);
}

/**
 * Set when rules name the kind's group but not its guessed plural, and one of their resources belongs to no other kind
 * at hand. It is an error if that one looks like this kind's. Ask once everything is judged.
 */
export function doubtAbout(type: ResourceType, policies: Policies): Pick<Problem, 'severity' | 'message' | 'hint'> | undefined {
  const { group, kind, resource: guess } = type;
  const [named, taken] = [namedIn(group, policies), takenIn(group, policies)];
  const others = named.has(guess) ? [] : [...named.keys()].filter((resource) => !taken.has(resource));
  const likely = others.find((resource) => resembles(resource, guess));
  const resource = likely ?? others[0];
  if (resource === undefined) return undefined;
  return {
    severity: likely ? 'error' : 'warning',
    message: `${kind} was not judged by ${named.get(resource)}, which names "${resource}" in ${group}: its plural is unknown, and was guessed to be "${guess}"`,
    hint: 'give its CustomResourceDefinition, among the files or with --cluster-objects',
  };
}
