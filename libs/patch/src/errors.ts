/** A patch or apply configuration that cannot be applied. The message is worded as upstream words it. */
export class PatchError extends Error {
  /** What to do instead. Kept apart, so that the message stays the same as kube-apiserver's. */
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}

/** A `test` step found another value. A policy then changes nothing, whereas a webhook has failed. */
export class PatchTestFailed extends PatchError {}

/** The patch passes a limit that is Usher's own, so kube-apiserver might have applied it. */
export class PatchOverLimit extends PatchError {}

/** An apply configuration does not fit the schema that it was given. */
export class SchemaMismatch extends PatchError {}
