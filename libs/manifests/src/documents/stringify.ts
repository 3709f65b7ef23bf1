import type { Json } from '@usher/json';
import { dump, FAILSAFE_SCHEMA, Type } from 'js-yaml';
import { resolvePlain } from './yaml-scalars.ts';

/** Left plain, each of these would be something other than text to another YAML 1.1 reader. */
const DATE_OR_SEXAGESIMAL = /^(?:\d{4}-\d\d?-\d\d?(?:$|[Tt ])|[-+]?\d[\d_]*:[\d:._]+$|<<$|=$)/;

const nonString = new Type('tag:yaml.org,2002:scalar', {
  kind: 'scalar',
  // js-yaml quotes every string that this accepts.
  resolve: (text: string) => typeof resolvePlain(text) !== 'string' || DATE_OR_SEXAGESIMAL.test(text),
  predicate: (value: unknown) => value === null || (typeof value !== 'object' && typeof value !== 'string'),
  represent: (value: unknown) => String(value),
});

const SCHEMA = FAILSAFE_SCHEMA.extend({ implicit: [nonString] });

/** One document that Kubernetes reads back as the same value. It ends with a line break. */
export function stringifyYaml(value: Json): string {
  return dump(value, { schema: SCHEMA, noRefs: true, lineWidth: -1 });
}
