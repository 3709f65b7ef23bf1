import { expect, test } from 'vitest';
import { Boxed, createEnvironment, formatValue, func, method, types } from './index.ts';
import { issuesOf, programOf } from './test-support/evaluate.ts';

const ticketType = types.opaque('acme.Ticket');
class Ticket extends Boxed {
  typeName = ticketType.name;
}

let drawn = 0;
const acme = {
  types: [ticketType],
  functions: [
    func('acme.ticket', [], ticketType, () => new Ticket()),
    func('acme.draw', [], types.int, () => ++drawn, { varies: true }),
    method('size', [ticketType], types.int, () => 7),
  ],
  macros: [
    {
      name: 'let',
      expand: ({ args: [range, name, transform], start, end, at }, report) =>
        name.kind === 'identifier'
          ? { kind: 'comprehension', macro: 'let', range, variables: [name], transform, start, end, at }
          : report(name, 'a name, please'),
    },
  ],
};
const scope = createEnvironment({ variables: { object: types.dyn }, libraries: [acme] });
const show = (source) => formatValue(programOf(source, scope).evaluate({ object: {} }));

test('a library adds functions, overloads and types, to its own environment alone', () => {
  expect(show("[acme.ticket().size(), 'ab'.size()]")).toBe('[7, 2]');
  expect(show('type(acme.ticket()) == acme.Ticket')).toBe('true');
  expect(issuesOf('acme.Ticket')[0]).toContain("undeclared reference to 'acme'");
  expect(issuesOf('acme.draw()').join()).toContain("undeclared reference to 'draw'");
});

test('a function that varies is called at each evaluation', () => {
  const program = programOf('acme.draw()', scope);
  expect(program.evaluate({})).toBe(program.evaluate({}) - 1);
});

test('a macro can name a value, which is worked out once and only if it is read', () => {
  expect(show('acme.draw().let(x, [1, 2].all(i, x == x + 0))')).toBe('true');
  expect(show('object.absent.let(x, true || x)')).toBe('true');
  expect(show('object.absent.let(x, x)')).toBe('error: no such key: absent');
  expect(show('[1, 2].map(i, (i * 2).let(x, (x + 1).let(x, x * x)))')).toBe('[9, 25]');
  expect(programOf('(1 + object).let(x, x > 5)', scope).trace({ object: 1 }).result).toBe(false);
  expect(issuesOf("'a'.let(1, 2)", scope)).toEqual(['1:9: a name, please']);
});

test('a program tells the constant arguments of its calls', () => {
  expect(programOf("object.startsWith('a')", scope).callsOf('startsWith')).toEqual([[undefined, 'a']]);
});
