import type { Json } from '@usher/json';

/** `milli` is a quantity that the server rounds up to thousandths. `any` is kept as it is. */
export type ScalarName =
  | 'string'
  | 'int32'
  | 'int64'
  | 'number'
  | 'bool'
  | 'bytes'
  | 'time'
  | 'microtime'
  | 'quantity'
  | 'milli'
  | 'intorstring'
  | 'any';

export type Type =
  | { readonly form: ScalarName }
  | { readonly form: 'list' | 'map'; readonly items: Type }
  /** A struct, or a value of any other form, as a CustomResourceDefinition's `additionalProperties` is. */
  | { readonly form: 'either'; readonly items: Struct }
  | Struct;

export interface Struct {
  readonly form: 'struct';
  /** Such as `core.v1.PodSpec`. Empty in a custom resource. */
  readonly name: string;
  readonly fields: ReadonlyMap<string, Field>;
}

export interface Field {
  readonly type: Type;
  /** Go cannot tell a plain field's zero from its absence: `hostNetwork: false` goes, `privileged: false` stays. */
  readonly keepsEmpty: boolean;
  /** What the server puts in the place of the absent field, whatever the other fields say. */
  readonly absent?: Json;
}

/** A struct whose fields are read at their first use. That keeps the cost to the kinds at hand, and allows cycles. */
export function lazyStruct(name: string, read: () => Iterable<readonly [string, Field]>): Struct {
  let fields: Map<string, Field> | undefined;
  return {
    form: 'struct',
    name,
    get fields() {
      return (fields ??= new Map(read()));
    },
  };
}
