import { Environment, EvaluationError } from '@marcbachmann/cel-js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isError } from './index.ts';
import { programOf } from './test-support/evaluate.ts';
import { doubleValue, isInt } from './values.ts';

// A second opinion from @marcbachmann/cel-js, on the part of the language where both follow the specification.

const joined = (format, ...parts) => fc.tuple(...parts).map((values) => format(...values));
const infix = (operand, ...operators) =>
  joined((a, op, b) => `(${a} ${op} ${b})`, operand, fc.constantFrom(...operators), operand);
const ORDER = ['==', '!=', '<', '<=', '>', '>='];

const expressions = fc.letrec((tie) => {
  const [int, double, string, bool, list] = ['int', 'double', 'string', 'bool', 'list'].map(tie);
  const oneOf = (...choices) => fc.oneof({ maxDepth: 4, depthIdentifier: 'expression' }, ...choices);
  const conditional = (branch) => joined((c, a, b) => `(${c} ? ${a} : ${b})`, bool, branch, branch);
  const test = joined((op, limit) => `x ${op} ${limit}`, fc.constantFrom(...ORDER), int);
  return {
    int: oneOf(
      fc.constantFrom('0', '1', '2', '7', '(-3)', '3037000500', '9007199254740993', 'int(object.a)', 'int(object.b)'),
      infix(int, '+', '-', '*', '/', '%'),
      joined((items) => `size(${items})`, fc.oneof(list, string)),
      joined((items, index) => `${items}[${index}]`, list, fc.constantFrom(0, 1, 2)),
      joined((key, fallback) => `{'a': 5}[?${key}].orValue(${fallback})`, string, int),
      conditional(int),
    ),
    double: oneOf(
      fc.constantFrom('0.5', '2.0', '(-1.25)', '1000000.0'),
      infix(double, '+', '-', '*'),
      joined((value) => `double(${value})`, int),
    ),
    string: oneOf(
      fc.constantFrom("''", "'a'", "'Ab'", "' b '", 'string(object.s)'),
      infix(string, '+'),
      joined((value) => `string(${value})`, int),
      joined((text, name) => `${text}.${name}()`, string, fc.constantFrom('lowerAscii', 'upperAscii', 'trim')),
      joined((text) => `${text}.split('b').join('-')`, string),
      conditional(string),
    ),
    list: oneOf(
      fc.constantFrom('[1, 2, 3]', '[0]', '[7, -1]'),
      joined((a, b) => `[${a}, ${b}]`, int, int),
      infix(list, '+'),
      joined((items, op, operand) => `${items}.map(x, x ${op} ${operand})`, list, fc.constantFrom('+', '*', '/'), int),
      joined((items, predicate) => `${items}.filter(x, ${predicate})`, list, test),
    ),
    bool: oneOf(
      fc.constantFrom('true', 'false', 'has(object.a)', 'has(object.missing)', "('s' in object)"),
      infix(bool, '&&', '||', '=='),
      ...[int, double, string].map((operand) => infix(operand, ...ORDER)),
      infix(list, '==', '!='),
      joined((operand) => `(!${operand})`, bool),
      joined((item, items) => `(${item} in ${items})`, int, list),
      joined(
        (a, name, b) => `${a}.${name}(${b})`,
        string,
        fc.constantFrom('contains', 'startsWith', 'endsWith'),
        string,
      ),
      joined(
        (items, name, predicate) => `${items}.${name}(x, ${predicate})`,
        list,
        fc.constantFrom('all', 'exists', 'exists_one'),
        test,
      ),
    ),
  };
});

function ours(source, object) {
  const exact = (value) =>
    Array.isArray(value) ? value.map(exact) : isInt(value) ? BigInt(value) : (doubleValue(value) ?? value);
  const result = programOf(source).evaluate({ object });
  return isError(result) ? 'an error' : exact(result);
}

const peer = new Environment({ enableOptionalTypes: true }).registerVariable('object', 'dyn');

function theirs(source, object) {
  try {
    return peer.evaluate(source, { object: { ...object, a: BigInt(object.a), b: BigInt(object.b) } });
  } catch (error) {
    if (error instanceof EvaluationError) return 'an error';
    throw error;
  }
}

test('agrees with @marcbachmann/cel-js on random expressions', () => {
  const objects = fc.record({
    a: fc.integer({ min: -3, max: 3 }),
    b: fc.maxSafeInteger(),
    s: fc.stringMatching(/^[abAB ]{0,4}$/),
  });
  fc.assert(
    fc.property(fc.oneof(...Object.values(expressions)), objects, (source, object) => {
      expect(ours(source, object)).toEqual(theirs(source, object));
    }),
    { seed: 20, numRuns: 2000 },
  );
});
