import type { JsonObject } from '@usher/json';

/** One policy on Pods. It lists who breaks it, and its message is that list with the fix. */
export interface Rule {
  name: string;
  /** The comment at the head of the file. */
  why: string;
  fix: string;
  /** More CEL variables, by name. They can use `variables.containers`. */
  variables?: Record<string, string>;
  /** CEL that is true when the container `c` breaks the rule. */
  container?: string;
  /** CEL that is true when the Pod's own fields break it. */
  pod?: string;
  /** CEL for the names of any other offenders. */
  others?: string;
  /** Pods with `os.name: windows` pass, since they cannot set the field. */
  linuxOnly?: boolean;
  /** For its test: fields that replace those of a good Pod, and who is then named. */
  breach: { spec?: JsonObject; container?: JsonObject; offender?: string };
}

/** A CEL list of strings, one on a line. */
export const celList = (items: readonly string[]): string => `[\n${items.map((item) => `  '${item}'`).join(',\n')}\n]`;
