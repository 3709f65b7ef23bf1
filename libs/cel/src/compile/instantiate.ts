// From generated text to a function. V8 builds a function's fixed constants into its machine code, which is quickest
// for a few programs. A thousand are quickest when they share their code, which then stays in the processor's cache.
import { asPropertyName, Interned, perObject } from '@usher/basics';
import type { Run } from '../runtime/run.ts';
import type { Result } from '../values.ts';
import type { Role, Written } from './code.ts';

/** `constants` is the table of the program that it runs for. */
export type Generated = (bindings: object, run: Run, constants: readonly unknown[]) => Result;

export interface Instance {
  readonly generated: Generated;
  readonly constants: readonly unknown[];
  /** Hold it, so that the next program of this form finds it. */
  readonly form: object;
}

/** The programs that differ only in values and in the names of fields. */
interface Form {
  programs: number;
  /** For those that read the same fields, which V8 finds sooner than changing ones. */
  readonly byFields: Map<string, Generated>;
  forAnyFields?: Generated;
}

const UNSHARED_PROGRAMS = 8;
const MAX_SETS_OF_FIELDS = 32;

const forms = new Interned<Form>();
let lastId = 0;
const idOf = perObject<object, number>(() => ++lastId);

function build({ source, constants, roles }: Written, fixed: readonly Role[]): Generated {
  const table = (isFixed: boolean): string =>
    roles.map((role, index) => (fixed.includes(role) === isFixed ? `const k${index}=k[${index}];` : '')).join('');
  // Without the comment, V8 would give all equal sources one set of inline caches.
  const text = `/*${++lastId}*/'use strict';${table(true)}return(function(b,r,k){${table(false)}${source}})`;
  return (new Function('k', text) as (constants: unknown[]) => Generated)(constants);
}

function generatedFor(written: Written, form: Form): Generated {
  if (form.programs++ < UNSHARED_PROGRAMS) return build(written, ['function', 'field', 'value']);
  const { byFields } = form;
  const fields = JSON.stringify(written.constants.map((value, index) => written.roles[index] === 'field' && value));
  if (!byFields.has(fields) && byFields.size < MAX_SETS_OF_FIELDS)
    byFields.set(fields, build(written, ['function', 'field']));
  return byFields.get(fields) ?? (form.forAnyFields ??= build(written, ['function']));
}

export function instantiate(written: Written): Instance {
  const { source, constants, roles } = written;
  let functions = '';
  constants.forEach((value, index) => {
    if (roles[index] === 'function') functions += `${index}:${idOf(value as object)},`;
    else if (typeof value === 'string') constants[index] = asPropertyName(value);
  });
  const form = forms.obtain(functions + source, () => ({ programs: 0, byFields: new Map() }));
  return { generated: generatedFor(written, form), constants, form };
}
