/** The question is at fault, and not the other side: asking again would give the same. */
export class Refusal extends Error {}

/** The server could not be reached at all, or hung up. */
export class ConnectionError extends Error {}
