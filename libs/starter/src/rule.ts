import type { PodRule } from '@usher/dialects/kubernetes';
import type { JsonObject } from '@usher/json';

export interface Rule extends PodRule {
  name: string;
  /** For its test: fields that replace those of a good Pod, and who is then named. */
  breach: { spec?: JsonObject; container?: JsonObject; offender?: string };
}

/** A CEL list of strings, one on a line. */
export const celList = (items: readonly string[]): string => `[\n${items.map((item) => `  '${item}'`).join(',\n')}\n]`;
