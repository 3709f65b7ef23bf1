/** Names an admission webhook of a configuration. Whoever makes the call looks its URL up. */
export interface WebhookName {
  readonly type: 'mutating' | 'validating';
  /** The name of its webhook configuration. */
  readonly configuration: string;
  readonly name: string;
}

export interface WebhookCall extends WebhookName {
  /** The text of an AdmissionReview. */
  readonly body: string;
  /** Covers credentials, connecting, retries and the whole answer. */
  readonly timeoutMs: number;
}

/** Why no answer came, worded as upstream words it after `failed calling webhook "<name>": `. */
export interface WebhookFailure {
  readonly error: string;
  /** For metrics: the webhook's HTTP status if it sent one, otherwise upstream's code for the failure. */
  readonly code: number;
}

/** The unchecked text of a successful HTTP answer, or a failure. */
export type WebhookReply = { readonly body: string } | WebhookFailure;

/** Where a webhook is, and what it takes to call it. */
export interface WebhookTarget extends WebhookName {
  readonly url: string;
  /** Base64 of PEM certificates. */
  readonly caBundle?: string | undefined;
  readonly kubeConfigFile?: string | undefined;
}
