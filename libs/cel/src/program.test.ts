import { parseJson, stringifyJson } from '@usher/json';
import { describe, expect, test } from 'vitest';
import {
  CelError,
  compile,
  createEnvironment,
  formatValue,
  LazyFields,
  settle,
  Suspension,
  toJson,
  typeName,
  types,
} from './index.ts';
import { environment, issuesOf, programOf, show } from './test-support/evaluate.ts';

const typed = createEnvironment({
  variables: {
    request: types.object('kubernetes.AdmissionRequest', { name: types.string, groups: types.list(types.string) }),
    variables: types.object('kubernetes.variables', { a: types.int, b: types.int }),
  },
});

describe('compiling', () => {
  test.each([
    ['request.groups.map(g, size(g))', 'list(int)'],
    ['request.?name', 'optional_type(string)'],
    ['[] + [1]', 'list(int)'],
    ['{}', 'map(dyn, dyn)'],
    ['dyn(1) + dyn(1)', 'dyn'],
  ])('%s is a %s', (source, type) => expect(typeName(programOf(source, typed).resultType)).toBe(type));

  test.each([
    ['request.nope', "1:8: undefined field 'nope'"],
    ['request.constructor', "1:8: undefined field 'constructor'"],
    ['true &&\n  request.name == 1', "2:16: found no matching overload for '_==_' applied to '(string, int)'"],
    ["'😀' + toString", "1:7: undeclared reference to 'toString' (in container '')"],
    ["[1, 'a']", "1:5: expected type 'int' but found 'string'"],
    ['[1].all(x, x)', "1:12: expected type 'bool' but found 'int'"],
    ['[1].all(x.y, true)', '1:10: argument must be a simple name'],
    ['has(request)', '1:5: invalid argument to has() macro'],
    ['(true', "1:6: Syntax error: missing ')' at '<EOF>'"],
    ['9223372036854775808', '1:1: invalid int literal'],
    ["request.name.matches('(')", '1:22: invalid matches argument'],
    ["duration('1d')", '1:10: invalid duration argument'],
    [
      "'%d'.format(['a'])",
      '1:14: error during formatting: decimal clause can only be used on integers, was given string',
    ],
    ["int('a')", "1:4: program instantiation failed: type conversion error from 'string' to 'int'"],
    ['Object{}', "1:7: undeclared reference to 'Object' (in container '')"],
  ])('%s is refused', (source, issue) => expect(issuesOf(source, typed)).toEqual([issue]));

  test('prints all issues in order, as cel-go does', () => {
    expect(compile(environment, 'a.f(b)').message).toBe(
      [
        ...["ERROR: <input>:1:1: undeclared reference to 'a' (in container '')", ' | a.f(b)', ' | ^'],
        ...["ERROR: <input>:1:4: undeclared reference to 'f' (in container '')", ' | a.f(b)', ' | ...^'],
        ...["ERROR: <input>:1:5: undeclared reference to 'b' (in container '')", ' | a.f(b)', ' | ....^'],
      ].join('\n'),
    );
  });

  test('tells which variables and fields an expression reads', () => {
    const program = programOf('variables.a > 0 && has(variables.b) && [1].all(request, request > 0)', typed);
    expect([...program.variables]).toEqual(['variables']);
    expect([...program.fieldsRead('variables')]).toEqual(['a', 'b']);
    expect(programOf('[variables].size() + variables.a', typed).fieldsRead('variables')).toBeUndefined();
  });
});

describe('parsed JSON', () => {
  const object = parseJson(
    '{"big": 9007199254740993, "half": 0.5, "items": [1], "odd": {"__proto__": {"x": 1}, "constructor": 2}}',
  );

  test.each([
    ['object.big - 1', '9007199254740992'],
    ['object.big == 9007199254740992', 'false'],
    ['object.big * 1024', 'error: integer overflow'],
    ['object.half + object.half', '1.0'],
    ['object.half + 1', 'error: no such overload'],
    ['object.odd.__proto__.x + object.odd.constructor', '3'],
    ["[has(object.__proto__), has(object.toString), 'constructor' in object]", '[false, false, false]'],
    ["object['con' + 'structor']", 'error: no such key: constructor'],
    ['object.?valueOf', 'optional.none()'],
    ['object.items.length', "error: unsupported index type 'string' in list"],
    ['dyn(1u).value', 'error: no such key: value'],
    ["{'__proto__': object.odd}.map(key, key)", '["__proto__"]'],
    ["{'__proto__': 1}.transformMap(k, v, v + 1)", '{"__proto__": 2}'],
    ['object.missing || true', 'true'],
    ['object.missing || object.absent', 'error: no such key: missing'],
  ])('%s is %s', (source, expected) => expect(show(source, object)).toBe(expected));
});

describe('lazy variables', () => {
  test('only the fields that decide are read, and their errors are errors of the expression', () => {
    const read = [];
    const variables = new LazyFields(
      'kubernetes.variables',
      ['a', 'b'],
      (name) => (read.push(name), new CelError(`no ${name}`)),
    );
    expect(formatValue(programOf('true ? variables.b : variables.a', typed).evaluate({ variables }))).toBe(
      'error: no b',
    );
    expect(read).toEqual(['b']);
  });

  test('a Suspension passes through every operator, and settle runs the expression again', async () => {
    let loaded;
    const object = () => {
      if (loaded) return loaded;
      throw new Suspension(Promise.resolve().then(() => (loaded = { ok: false })));
    };
    const program = programOf('[1].exists(x, object.ok || false)');
    const meter = { remaining: 100 };
    const pending = settle(() => program.evaluate({ object }, meter));
    expect(meter.remaining).toBe(100);
    await expect(pending).resolves.toBe(false);
    expect(settle(() => program.evaluate({ object }))).toBe(false);
  });
});

describe('mutation', () => {
  const json = (source) => {
    const converted = toJson(programOf(source).evaluate({ object: { n: 1 } }));
    return converted instanceof CelError ? converted.message : stringifyJson(converted);
  };

  test.each([
    [
      'Object{spec: Object.spec{replicas: 9007199254740993, ?a: object.?missing, ?b: object.?n}}',
      '{"spec":{"replicas":9007199254740993,"b":1}}',
    ],
    [
      "[JSONPatch{op: 'add', path: '/' + jsonpatch.escapeKey('a/b~'), value: null}]",
      '[{"op":"add","path":"/a~1b~0","value":null}]',
    ],
    ["Object{__proto__: 2.0, u: 1u, b: b'hi', d: duration('1m')}", '{"__proto__":2,"u":1,"b":"aGk=","d":"60s"}'],
    ['{1: 2}', 'map key 1 is of type int, not string'],
    ['1.0 / 0.0', 'cannot convert +Inf to JSON'],
  ])('%s converts to JSON', (source, expected) => expect(json(source)).toBe(expected));

  test('the fields of a JSONPatch are typed', () => {
    expect(issuesOf('JSONPatch{op: 1}')).toEqual([
      "1:13: expected type of field 'op' is 'string' but provided type is 'int'",
    ]);
    expect(show('JSONPatch{op: object}', 1)).toBe("error: unexpected type int64 for JSONPatchType 'op' field");
  });
});

describe('tracing', () => {
  const object = { replicas: 9, containers: [{ image: 'ok/a' }, { image: 'bad/b', root: true }, { image: 'bad/c' }] };
  const causes = (source) =>
    programOf(source)
      .trace({ object })
      .causes.map(({ text, value }) => `${text} = ${formatValue(value)}`);
  const second = 'c = {"image": "bad/b", "root": true}';

  test.each([
    ['object.replicas > 0 && object.replicas <= 5', ['object.replicas = 9']],
    ['has(object.a) || size(object.containers) < 2', ['has(object.a) = false', 'size(object.containers) = 3']],
    ["object.containers.all(c, ['ok/', 'fine/'].exists(p, c.image.startsWith(p)))", [second, 'c.image = "bad/b"']],
    ['object.containers.all(c, !c.?root.orValue(false))', [second, 'c.?root.orValue(false) = true']],
    ['object.containers.all(c, c.root)', ['c = {"image": "ok/a"}', 'c.root = error: no such key: root']],
  ])('%s names its causes', (source, expected) => expect(causes(source)).toEqual(expected));

  test('gives each sub-expression with its range', () => {
    expect(programOf('1 + (object.replicas)').trace({ object }).steps).toEqual([
      { start: 5, end: 11, text: 'object', value: object },
      { start: 5, end: 20, text: 'object.replicas', value: 9 },
      { start: 0, end: 21, text: '1 + (object.replicas)', value: 10 },
    ]);
  });
});

test('programs that share their code keep their own fields, values and patterns', () => {
  const numbers = Array.from({ length: 100 }, (_, n) => n);
  const object = Object.fromEntries(numbers.map((n) => [`f${n}`, `value-${n}`]));
  // The first few have code of their own, the next share it by their fields, and the rest whatever their fields.
  const pairs = numbers.flatMap((n) => [n, n + 1].map((other) => [n, other]));
  const programs = pairs.map(([n, other]) =>
    programOf(`[object.f${n}.endsWith('-${other}'), object.f${n}.matches('-${other}$'), has(object.f${other + 1})]`),
  );
  expect(programs.map((program) => program.evaluate({ object }))).toEqual(
    pairs.map(([n, other]) => [n === other, n === other, other < 99]),
  );
});
