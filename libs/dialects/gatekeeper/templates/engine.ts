// What a template's two engines have in common.
import type { HookDescription, Review, Violation } from '@usher/admission';
import type { Json } from '@usher/json';
import type { Path } from '@usher/manifests';
import type { Subject } from '../subject.ts';
import type { CelSource, Constraint, RegoSource, Template } from '../types.ts';

export const REGO_ENGINE = 'Rego';
export const CEL_ENGINE = 'K8sNativeValidation';

/** `path` leads from the template to the source. */
export type Engine =
  | { name: typeof REGO_ENGINE; source: RegoSource; path: Path }
  | { name: typeof CEL_ENGINE; source: CelSource; path: Path };

/** The one that runs. CEL beats Rego, and the target's own `rego` beats that under `code`. */
export function engineOf({ spec: { targets } }: Template): Engine | undefined {
  const [target] = targets;
  const path = ['spec', 'targets', 0];
  const coded = (name: Engine['name']): Engine | undefined => {
    const index = target?.code?.findIndex(({ engine }) => engine === name) ?? -1;
    const source = target?.code?.[index]?.source;
    return source ? ({ name, source, path: [...path, 'code', index, 'source'] } as unknown as Engine) : undefined;
  };
  const own = target?.rego ? ({ name: REGO_ENGINE, source: target as RegoSource, path } as const) : undefined;
  return coded(CEL_ENGINE) ?? own ?? coded(REGO_ENGINE);
}

export interface Finding extends Pick<Violation, 'cause' | 'message' | 'expression' | 'field' | 'origin'> {
  /** Gatekeeper answers this error with 500, not as a violation. */
  readonly isInternal?: boolean;
  /** The error is Usher's or the cluster's, not the template's, so the hook's failurePolicy decides. */
  readonly isOutage?: boolean;
}

/** Call it inside a step. It tells the review whether the hook matched. */
export type Judge = (review: Review, subject: Subject, hook: HookDescription) => readonly Finding[];

export interface CompiledTemplate {
  readonly traits: Partial<Pick<HookDescription, 'validations' | 'readsNamespace' | 'readsRequester' | 'looksUp'>>;
  /** Whether an error in its own code lets a request pass. */
  readonly ignoresErrors: boolean;
  /** `parameters` have their defaults. */
  judgeFor(constraint: Constraint, parameters: Json | undefined): Judge;
}
