/** A loaded policy, webhook or authorizer, as an evaluator reports it. */
export type LoadedHook = {
  /** A plugin's name, `AuthorizationPolicy` or `AuthorizationWebhook`. */
  readonly kind: string;
  readonly name: string;
  /** A webhook's configuration. */
  readonly configuration?: string;
  /** Short facts, such as its actions. */
  readonly traits: string[];
  /** The first messages as they are written. Never one that was evaluated, which may quote a Secret. */
  readonly messages: string[];
  readonly moreMessages: number;
  readonly problem?: string;
  /** Absent for authorizers, which are counted in the metrics. */
  readonly activity?: { evaluated: number; denied: number; timed: number; seconds: number };
};

/** The `details` of an evaluator's report. */
export type EvaluatorDetails = {
  readonly hooks: LoadedHook[];
  /** By its name, how many reviews each exception has excused. */
  readonly exceptions?: Record<string, number>;
};
