import type { LabelSelector } from '@usher/api';
import type { MatchCondition, Source } from '../hooks.ts';

/** Every field that is given must hold. In `namespaces` and `names`, a trailing `*` makes a prefix. */
export interface ExceptionMatch {
  readonly namespaces?: readonly string[];
  readonly kinds?: readonly string[];
  readonly names?: readonly string[];
  readonly objectSelector?: LabelSelector;
  readonly matchConditions?: readonly MatchCondition[];
}

/** Who is excused from which hooks. Plain JSON. */
export interface ExceptionDefinition {
  readonly name: string;
  readonly source: Source;
  /** The hooks' names. A webhook may have its configuration's before it. */
  readonly policies: readonly string[];
  /** The engine applies those that have one. Without it, the dialect applies the exception in its own way. */
  readonly match?: ExceptionMatch;
  /** In RFC 3339. It no longer holds at this instant. */
  readonly expires?: string;
  readonly reason?: string;
}

/** Whether a Pod can come under it by the name of a Deployment or CronJob, which the Pod itself does not give. */
export function reachesPodsByName({ match }: ExceptionDefinition): boolean {
  return match?.kinds?.some((kind) => kind === 'Deployment' || kind === 'CronJob') ?? match?.names !== undefined;
}
