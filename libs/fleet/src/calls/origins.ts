import { defineCall } from '@usher/bus';

export interface ObjectName {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** What only a watcher knows of the policies, since no snapshot holds it. */
export interface Origins {
  /** Where its files define the object that was named, as `FILE:LINE`. */
  readonly file?: string | undefined;
  /** The rules that the registration does not cover. Absent until a registration has been read. */
  readonly gaps?: readonly { readonly kind: string; readonly name: string; readonly text: string }[] | undefined;
}

export const ORIGINS = defineCall<{ readonly object?: ObjectName | undefined }, Origins>('usher.fleet.origins');
