// The defaults that hang on other fields, or on where a struct is. The plain ones are in generated/types.json.
import { getOwn, type JsonObject } from '@usher/json';
import { OTHER_DEFAULTS } from './others.ts';
import { POD_DEFAULTS } from './pod.ts';
import { WORKLOAD_DEFAULTS } from './workloads.ts';

/** Changes a struct whose fields are decoded and defaulted already. `written` is what it was decoded from. */
export type SetDefaults = (draft: JsonObject, written: JsonObject) => void;

/** By the struct's name, with or without its version: `core.v1.Pod` or `core.Pod`. */
const DEFAULTS: Readonly<Record<string, SetDefaults>> = { ...POD_DEFAULTS, ...WORKLOAD_DEFAULTS, ...OTHER_DEFAULTS };

export function defaultsOf(struct: string): SetDefaults | undefined {
  return getOwn(DEFAULTS, struct) ?? getOwn(DEFAULTS, struct.replace(/\.\w+\./, '.'));
}
