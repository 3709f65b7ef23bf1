// A policy's programs and those of its copies. They outlive a version, so they hold nothing but the policy.
import { controllerMatches } from './autogen.ts';
import { compileSpec, type CompiledSpec } from './compile.ts';
import type { Policy, PolicySpec } from './types.ts';

/** Rewrites a spec for controllers that keep their Pod at `path`. */
export type Copy<Spec> = (spec: Spec, path: string) => Spec;

export interface Programs {
  readonly own: CompiledSpec;
  /** The policy itself, or its copy if the resource is a controller's. */
  specFor(resource: string): CompiledSpec;
  /** Each of the specs, compiled as it is asked for. */
  all(): Iterable<CompiledSpec>;
}

export function compilePrograms<Spec extends PolicySpec>(
  { kind, spec }: Policy & { spec: Spec },
  copy: Copy<Spec>,
): Programs {
  const own = compileSpec(kind, spec);
  // A command seldom needs a copy, so each is compiled when it is first met.
  const copies = new Map<string, () => CompiledSpec>();
  for (const { path, match } of controllerMatches(spec)) {
    let compiled: CompiledSpec | undefined;
    const obtain = (): CompiledSpec => (compiled ??= compileSpec(kind, copy(spec, path)));
    for (const resource of match.resourceRules?.flatMap(({ resources }) => resources) ?? [])
      copies.set(resource, obtain);
  }
  return {
    own,
    specFor: (resource) => copies.get(resource)?.() ?? own,
    *all() {
      yield own;
      for (const obtain of new Set(copies.values())) yield obtain();
    },
  };
}
