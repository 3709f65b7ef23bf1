// Mutators that disagree on what a path holds. Gatekeeper skips them all; here they are refused.
import { kindsOf } from '../match.ts';
import type { Mutator } from '../types.ts';
import { operationsOf, stepsOf } from './mutators.ts';

export interface Conflict {
  mutator: Mutator;
  message: string;
}

const ENDINGS: Partial<Record<Mutator['kind'], string>> = { ModifySet: 'a list of values', AssignImage: 'a string' };

/** Each field on the way to the location, and what the mutator takes it for. */
function claimsOf({ kind, spec }: Mutator): [path: string, shape: string][] {
  const steps = stepsOf(spec.location);
  const path: string[] = [];
  return steps.flatMap((step, index): [string, string][] => {
    if (!('field' in step)) return [];
    path.push(/^[\w-]+$/.test(step.field) ? step.field : JSON.stringify(step.field));
    const next = steps[index + 1];
    const shape = next ? ('key' in next ? `a list keyed by ${next.key}` : 'a mapping') : ENDINGS[kind];
    return shape ? [[path.join('.'), shape]] : [];
  });
}

export function* conflictsAmong(mutators: readonly Mutator[]): Iterable<Conflict> {
  const earlier = new Map<string, { shape: string; by: Mutator }>();
  for (const mutator of mutators) {
    const targets = (mutator.spec.applyTo ?? []).flatMap((entry) =>
      operationsOf(entry).flatMap((operation) => kindsOf([entry]).map((kind) => JSON.stringify([operation, kind]))),
    );
    let message: string | undefined;
    for (const [path, shape] of claimsOf(mutator)) {
      for (const key of targets.map((target) => target + path)) {
        const other = earlier.get(key) ?? { shape, by: mutator };
        earlier.set(key, other);
        if (other.shape === shape) continue;
        message ??= `it takes ${path} for ${shape}, but ${other.by.kind} ${other.by.metadata.name} takes it for ${other.shape}`;
      }
    }
    if (message) yield { mutator, message };
  }
}
