// ExpansionTemplates: the objects that an object's controller would make of it.
import { getOwn, isJsonObject, type Json, type JsonObject } from '@usher/json';
import { apiVersionOf, select } from '@usher/objects';
import { appliesTo, coversKind } from './match.ts';
import { MutationError } from './mutation/location.ts';
import { converge, type CompiledMutator } from './mutation/mutators.ts';
import { requestFor, Subject } from './subject.ts';
import type { Expansion, Match } from './types.ts';

/** Templates that branch at each level could make billions. */
const MAX_GENERATED = 1000;

const feeds = (parent: Expansion, { spec }: Expansion): boolean =>
  spec.applyTo?.some((entry) => appliesTo(entry, parent.spec.generatedGVK)) ?? false;

/** These, and all whose objects they expand, at any remove. */
function withParents(start: readonly Expansion[], all: readonly Expansion[]): Expansion[] {
  const found = new Set(start);
  // A Set's iterator also visits what is added on the way.
  for (const child of found) for (const parent of all) if (feeds(parent, child)) found.add(parent);
  return [...found];
}

export function feedsItself(expansion: Expansion, all: readonly Expansion[]): boolean {
  return withParents([expansion], all).some((ancestor) => feeds(expansion, ancestor));
}

/** Those that can lead to an object of a kind that the match covers. */
export function expansionsToward({ kinds, source }: Match, all: readonly Expansion[]): Expansion[] {
  if (source === 'Original') return [];
  return withParents(
    all.filter(({ spec }) => coversKind(kinds, spec.generatedGVK)),
    all,
  );
}

function generate(
  { object, facts: [parent] }: Subject,
  { spec: { templateSource, generatedGVK } }: Expansion,
): JsonObject {
  const source = templateSource
    .split('.')
    .reduce<Json | undefined>((value, key) => (isJsonObject(value) ? getOwn(value, key) : undefined), object);
  if (!isJsonObject(source)) {
    throw new MutationError(`could not find source field "${templateSource}" in resource ${parent.name}`);
  }
  const metadata: JsonObject = {
    ...select(source, 'metadata')[0],
    name: `${parent.name}-${generatedGVK.kind}`.toLowerCase(),
  };
  if (parent.namespace) metadata.namespace = parent.namespace;
  const owner = { apiVersion: apiVersionOf(parent), kind: parent.kind, name: parent.name };
  const owners = select(metadata, 'ownerReferences');
  if (parent.name && !owners.some((each) => Object.entries(owner).every(([key, value]) => each[key] === value))) {
    metadata.ownerReferences = [...owners, { ...owner, uid: '' }];
  }
  return { ...source, apiVersion: apiVersionOf(generatedGVK), kind: generatedGVK.kind, metadata };
}

/** Each is mutated before it is expanded in turn. Throws a `MutationError`, or what a look-up throws. */
export function expand(
  original: Subject,
  expansions: readonly Expansion[],
  mutators: readonly CompiledMutator[],
): Subject[] {
  const { world, request } = original;
  const all = [original];
  for (const parent of all) {
    for (const expansion of expansions) {
      if (!expansion.spec.applyTo?.some((entry) => appliesTo(entry, parent.facts[0]))) continue;
      const made = generate(parent, expansion);
      const object = converge(mutators, requestFor(made), world, 'Generated').at(-1)?.result ?? made;
      all.push(new Subject(requestFor(object, request.operation), world, expansion));
      if (all.length > MAX_GENERATED) throw new MutationError(`it expands to over ${MAX_GENERATED} objects`);
    }
  }
  return all.slice(1);
}
