// cel-go's math extension, and Kyverno's `math.round` to a number of digits.
import { CelError, compare, double, doubleValue, func, int, isInt, typeNameOf, types, Uint } from '@usher/cel';
import type { Int, Library, LibraryMacro, List, Node, Overload, Result, Run, Value } from '@usher/cel';
import { argumentsIn, spanOf } from './macros.ts';

const NUMERIC = [types.int, types.uint, types.double];
const isNumber = (value: Value): boolean => NUMERIC.some(({ name }) => name === typeNameOf(value));
const toNumber = (value: Value): number => doubleValue(value) ?? Number(value instanceof Uint ? value.value : value);

function mayBeNumber(node: Node): boolean {
  return node.kind === 'literal' ? isNumber(node.constant) : !['list', 'map', 'struct'].includes(node.kind);
}

function extremeMacro(name: string, target: string): LibraryMacro {
  return {
    name,
    expand(call, report) {
      const args = argumentsIn('math', call);
      if (!args) return undefined;
      const [first] = args;
      if (!first) return report(call.args[0] as Node, `math.${name}() requires at least one argument`);
      if (args.length === 1) {
        const isList = first.kind === 'list' && first.items.length > 0;
        if (isList ? !first.items.every(({ value }) => mayBeNumber(value)) : !mayBeNumber(first))
          return report(first, `math.${name}() invalid single argument value`);
      } else {
        const wrong = args.find((argument) => !mayBeNumber(argument));
        if (wrong) return report(wrong, `math.${name}() simple literal arguments must be numeric`);
      }
      const list: Node = { kind: 'list', items: args.map((value) => ({ value, optional: false })), ...spanOf(call) };
      return { ...call, name: target, isMethod: false, args: args.length > 2 ? [list] : args };
    },
  };
}

function extreme(name: string, replacesAt: number): Overload[] {
  const ofList = (items: List, run: Run): Result => {
    if (items.length === 0) return new CelError(`${name}(list) argument must not be empty`);
    run.work(items.length * 8);
    let best = items[0] as Value;
    for (const item of items.slice(1)) {
      const order = compare(best, item, run);
      if (order instanceof CelError) return new CelError(`${order.message}: ${name}`);
      if (order === replacesAt) best = item;
    }
    return best;
  };
  const ofPair = (left: Value, right: Value, run: Run): Result => ofList([left, right], run);
  return NUMERIC.flatMap((type) => [
    func(name, [type], type, (value: Value) => value),
    func(name, [types.list(type)], type, ofList),
    ...NUMERIC.map((other) => func(name, [type, other], type === other ? type : types.dyn, ofPair)),
  ]);
}

/** As in Go, halves go away from zero. */
const round = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));

const OF_DOUBLES = { ceil: Math.ceil, floor: Math.floor, round, trunc: Math.trunc, abs: Math.abs, sign: Math.sign };
const TESTS_OF_DOUBLES = {
  isInf: (value: number): boolean => Math.abs(value) === Infinity,
  isNaN: Number.isNaN,
  isFinite: Number.isFinite,
};

const BITWISE: Record<string, (left: bigint, right: bigint) => bigint> = {
  bitAnd: (left, right) => left & right,
  bitOr: (left, right) => left | right,
  bitXor: (left, right) => left ^ right,
};

/** A shift to the right brings in zeros, whatever the sign. */
const SHIFTS: typeof BITWISE = {
  bitShiftLeft: (bits, offset) => bits << offset,
  bitShiftRight: (bits, offset) => bits >> offset,
};

const bitsOf = (value: Int | Uint): bigint => BigInt.asUintN(64, isInt(value) ? BigInt(value) : value.value);

const bitwise = [types.int, types.uint].flatMap((type) => {
  const wrap = (bits: bigint): Value =>
    type === types.int ? int(BigInt.asIntN(64, bits)) : new Uint(BigInt.asUintN(64, bits));
  return [
    func('math.bitNot', [type], type, (value: Int | Uint) => wrap(~bitsOf(value))),
    ...Object.entries(BITWISE).map(([name, apply]) =>
      func(`math.${name}`, [type, type], type, (a: Int | Uint, b: Int | Uint) => wrap(apply(bitsOf(a), bitsOf(b)))),
    ),
    ...Object.entries(SHIFTS).map(([name, apply]) =>
      func(`math.${name}`, [type, types.int], type, (value: Int | Uint, offset: Int) =>
        offset < 0
          ? new CelError(`math.${name}() negative offset: ${offset}`)
          : wrap(apply(bitsOf(value), BigInt(Math.min(Number(offset), 64)))),
      ),
    ),
  ];
});

export const mathLibrary: Library = {
  macros: [extremeMacro('least', 'math.@min'), extremeMacro('greatest', 'math.@max')],
  functions: [
    ...extreme('math.@min', 1),
    ...extreme('math.@max', -1),
    ...Object.entries(OF_DOUBLES).map(([name, apply]) =>
      func(`math.${name}`, [types.double], types.double, (value: Value) => double(apply(toNumber(value)))),
    ),
    ...Object.entries(TESTS_OF_DOUBLES).map(([name, holds]) =>
      func(`math.${name}`, [types.double], types.bool, (value: Value) => holds(toNumber(value))),
    ),
    func('math.round', [types.double, types.int], types.double, (value: Value, digits: Int) => {
      const shift = Number(`1e${digits}`);
      return double(round(toNumber(value) * shift) / shift);
    }),
    func('math.abs', [types.int], types.int, (value: Int) =>
      value === -(2n ** 63n) ? new CelError('integer overflow') : value < 0 ? -value : value,
    ),
    func('math.abs', [types.uint], types.uint, (value: Uint) => value),
    func('math.sign', [types.int], types.int, (value: Int) => Math.sign(Number(value))),
    func('math.sign', [types.uint], types.uint, ({ value }: Uint) => new Uint(value === 0n ? 0n : 1n)),
    ...NUMERIC.map((type) =>
      func('math.sqrt', [type], types.double, (value: Value) => double(Math.sqrt(toNumber(value)))),
    ),
    ...bitwise,
  ],
};
