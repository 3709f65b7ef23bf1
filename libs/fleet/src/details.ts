import type { HookActivity } from '@usher/admission';

/** A live hook that has run, or cannot, as an evaluator reports it. */
export type LoadedHook = {
  /** Its plugin. */
  readonly kind: string;
  readonly name: string;
  /** A webhook's configuration. */
  readonly configuration?: string;
  /** Absent from an evaluator of release 0.1. */
  readonly tier?: string;
  readonly problem?: string;
  readonly activity?: { [Count in keyof HookActivity]: HookActivity[Count] };
  /** An aggregator of release 0.1 needs both lists. */
  readonly traits: [];
  readonly messages: [];
};

/** The `details` of an evaluator's report. */
export type EvaluatorDetails = {
  readonly hooks: LoadedHook[];
  /** By its name, how many reviews each exception has excused. */
  readonly exceptions?: Record<string, number>;
};
