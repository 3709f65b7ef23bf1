// Finds fields that an expression names and that no kind which its policy matches has. CEL sees `object` as dynamic.
import type { Rule } from '@usher/admission';
import { followShapes, type Alternatives, type ShapeRules } from '@usher/cel';
import { describeHooks } from '@usher/dialects';
import { isJsonObject, type Json } from '@usher/json';
import { didYouMean, formatPath, type Loaded, type Path, type Problem, type Resource } from '@usher/manifests';
import type { Type } from '@usher/objects';
import { COMMON, knownResources, matchedTypes } from './matched-types.ts';

interface Written {
  path: Path;
  source: string;
  /** Set for one of the policy's `variables`. */
  variable: Json | undefined;
}

interface Miss {
  name: string;
  offset: number;
  among: readonly Type[];
}

/** Every format that has CEL keeps it under `expression`, or a key that ends so. */
function* expressionsIn(value: Json | undefined, path: Path): Iterable<Written> {
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* expressionsIn(item, [...path, index]);
  if (!isJsonObject(value)) return;
  for (const [key, source] of Object.entries(value)) {
    if (typeof source !== 'string') yield* expressionsIn(source, [...path, key]);
    else if (/expression$/i.test(key) && path[0] !== 'metadata') {
      yield { path: [...path, key], source, variable: path.at(-2) === 'variables' ? value.name : undefined };
    }
  }
}

const isOpen = ({ form }: Type): boolean => form === 'any' || form === 'either';

function shapeRules(
  variables: ReadonlyMap<string, Alternatives<Type>>,
  onMiss: (miss: Miss) => void,
): ShapeRules<Type> {
  return {
    variable: (name) => variables.get(name),
    listOf: (items) => ({ form: 'list', items }),
    items: (of, orValues) =>
      of.some((type) => isOpen(type) || (orValues && type.form === 'struct'))
        ? undefined
        : of.flatMap((type) => (type.form === 'list' || (orValues && type.form === 'map') ? type.items : [])),
    field(of, name, offset) {
      // Whatever the kind, and whatever its definition says.
      if (name === 'metadata' && of.includes(COMMON)) return [COMMON.fields.get(name)!.type];
      if (!of.length || of.some(isOpen)) return undefined;
      const found = of.flatMap((type) =>
        type.form === 'struct' ? (type.fields.get(name)?.type ?? []) : type.form === 'map' ? type.items : [],
      );
      if (!found.length) onMiss({ name, offset, among: of });
      return found.length ? [...new Set(found)] : undefined;
    },
  };
}

function describeMiss({ name, among }: Miss): Pick<Problem, 'message' | 'hint'> {
  const structs = among.filter((type) => type.form === 'struct');
  const names = [...new Set(structs.flatMap((each) => (each.name.includes('.') ? each.name.split('.').at(-1)! : [])))];
  const place =
    names.length > 0 && names.length <= 3 ? `in ${names.join(' or ')}` : 'here, in any kind that the rules match';
  const hint = structs.length
    ? didYouMean(
        name,
        structs.flatMap(({ fields }) => [...fields.keys()]),
      )
    : among.some(({ form }) => form === 'list') && 'this is a list: look at its items with all() or exists()';
  return { message: `there is no field "${name}" ${place}`, ...(hint && { hint }) };
}

function* problemsOf(resource: Resource, types: readonly Type[], loaded: Loaded): Iterable<Problem> {
  const variables = new Map<string, Alternatives<Type>>([
    ['object', types],
    ['oldObject', types],
  ]);
  const all = [...expressionsIn(resource as unknown as Json, [])];
  for (const { path, source, variable } of [
    ...all.filter((each) => each.variable),
    ...all.filter((each) => !each.variable),
  ]) {
    const misses = new Map<string, Miss>();
    const result = followShapes(
      source,
      shapeRules(variables, (miss) => misses.has(miss.name) || misses.set(miss.name, miss)),
    );
    if (variable) variables.set(`variables.${String(variable)}`, result);
    for (const miss of misses.values()) {
      const position = loaded.locate(resource, path, miss.offset);
      if (position) yield { ...position, field: formatPath(path), severity: 'warning', ...describeMiss(miss) };
    }
  }
}

/** Warnings only: a field may be newer than Usher. */
export function unknownFields(loaded: Loaded): Problem[] {
  const known = knownResources(loaded.partial.objects ?? []);
  const rulesByPolicy = new Map<object, Rule[]>();
  for (const { source, match } of describeHooks(loaded.partial)) {
    rulesByPolicy.set(source.metadata, [...(rulesByPolicy.get(source.metadata) ?? []), ...(match.resourceRules ?? [])]);
  }
  return loaded.partial.resources.flatMap((resource) => {
    const rules = rulesByPolicy.get(resource.metadata);
    return rules?.length ? [...problemsOf(resource, matchedTypes(rules, known), loaded)] : [];
  });
}
