import { getOwn } from '@usher/json';
import { nativeTypeName } from '../runtime/access.ts';
import { duration, SECOND, timestamp } from '../runtime/time.ts';
import { types, type Type } from '../types.ts';
import { Bytes, CelError, double, Struct, Uint, type Int, type PlainMap, type Result, type Value } from '../values.ts';
import { hasType } from './overload.ts';

/** A protobuf message that cel-go turns into a plain value, as in `google.protobuf.Duration{seconds: 60}`. */
interface WellKnown {
  readonly result: Type;
  readonly fields: Readonly<Record<string, Type>>;
  readonly build: (fields: PlainMap) => Result;
}

function time(result: Type, make: (nanos: bigint) => Result): WellKnown {
  const build = ({ seconds = 0, nanos = 0 }: PlainMap): Result =>
    make(BigInt(seconds as Int) * SECOND + BigInt(nanos as Int));
  return { result, fields: { seconds: types.int, nanos: types.int }, build };
}

function wrapper(result: Type, zero: Value): WellKnown {
  return { result, fields: { value: result }, build: ({ value = zero }) => value };
}

export const WELL_KNOWN_MESSAGES: ReadonlyMap<string, WellKnown> = new Map(
  Object.entries({
    Duration: time(types.duration, duration),
    Timestamp: time(types.timestamp, timestamp),
    BoolValue: wrapper(types.bool, false),
    BytesValue: wrapper(types.bytes, new Bytes(Buffer.alloc(0))),
    DoubleValue: wrapper(types.double, double(0)),
    Int64Value: wrapper(types.int, 0),
    StringValue: wrapper(types.string, ''),
    UInt64Value: wrapper(types.uint, new Uint(0n)),
  }).map(([name, message]) => [`google.protobuf.${name}`, message]),
);

/** The value of `name{…}`. A `dyn` value can still be of the wrong type for its field. */
export function buildMessage(name: string, fields: PlainMap): Result {
  const wellKnown = WELL_KNOWN_MESSAGES.get(name);
  const declared = wellKnown?.fields ?? (name === types.jsonPatch.name ? types.jsonPatch.fields : undefined) ?? {};
  for (const [field, type] of Object.entries(declared)) {
    const value = getOwn(fields, field);
    if (value === undefined || hasType(value, type)) continue;
    if (wellKnown) return new CelError(`field type conversion error for ${name}.${field}`);
    return new CelError(`unexpected type ${nativeTypeName(value)} for JSONPatchType '${field}' field`);
  }
  return wellKnown ? wellKnown.build(fields) : new Struct(name, fields);
}
