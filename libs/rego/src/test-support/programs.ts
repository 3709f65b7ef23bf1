// Generates Rego v1 modules that OPA mostly accepts, and inputs for them. Operands come from `input`, whose types OPA
// cannot know, so that wrong types and missing values meet at run time.

const STRINGS = ['', 'a', 'b', 'ab', 'a.b', 'A b', 'é😀', '1', '1.5', '10Mi', '1.2.3', '10.0.0.0/8', 'a*', '%v-%d'];
const NUMBERS = [0, 1, 2, 3, -1, 7, 0.1, 0.5, 2.5, 1000000, 1234567.5];
const KEYS = ['a', 'b', 'c'];

/** Each operand: any value, or mostly a string, a number, an array, an object or a set. */
const CALLS =
  `count? sum[ max[ min{ sort[ abs# round# floor# ceil# to_number? type_name? is_string? is_set? lower" upper"
  concat"[ contains"" startswith"" endswith"" indexof"" split"" replace""" substring"## trim"" trim_left"" trim_suffix""
  sprintf"[ format_int## strings.reverse" strings.count"" regex.match"" regex.split"" regex.replace""" units.parse"
  units.parse_bytes" semver.is_valid? net.cidr_is_valid" json.marshal? json.unmarshal" base64.encode" base64.decode"
  array.concat[[ array.slice[## array.reverse[ object.get:?? object.keys: object.union:: object.remove:[ object.filter:{
  json.remove:[ json.filter:[ numbers.range_step### bits.and## urlquery.encode"`
    .split(/\s+/)
    .map((entry) => /^([\w.]+)(.+)$/.exec(entry).slice(1));

export function generateInput({ pick, list, below }) {
  const value = (depth) => {
    const kind = below(depth > 0 ? 7 : 5);
    if (kind < 5) return pick([STRINGS, STRINGS, NUMBERS, NUMBERS, [null, true, false]][kind]);
    return kind === 5 ? array(depth) : object(depth);
  };
  const array = (depth) => list(0, 4, () => value(depth - 1));
  const object = (depth) => Object.fromEntries(list(0, 4, () => [pick(KEYS), value(depth - 1)]));
  const [s, n] = [list(3, 3, () => pick(STRINGS)), list(3, 3, () => pick(NUMBERS.slice(0, 9)))];
  return { a: value(2), b: value(1), s, n, l: [s, n, array(2)], o: list(3, 3, () => object(2)) };
}

export function generateModule({ pick, list, below }, name) {
  const [documents, functions] = [[], []];
  let serial = 0;
  const fresh = () => `v${serial++}`;
  const typed = (code, scope, depth) => {
    if (code === '{') return ((x) => `{${x} | ${x} := ${typed('[', scope, depth)}[_]}`)(fresh());
    const field = { '"': 's', '#': 'n', '[': 'l', ':': 'o' }[code];
    return field && below(8) > 0 ? `input.${field}[${below(3)}]` : opaque(scope, depth);
  };
  /** Hides a term's type from OPA. */
  const opaque = (scope, depth) =>
    depth <= 0 || below(2) ? reference(scope) : `object.get({"k": ${term(scope, depth)}}, "k", 0)`;
  const reference = (scope) =>
    pick([
      ...scope,
      ...scope,
      'input.a',
      'input.b',
      'input.a.a',
      'input.o[0].b',
      'input.l[2][0]',
      'input.n[0]',
      'input.s[0]',
    ]);
  const collection = (scope) =>
    pick([reference(scope), 'input.s', 'input.n', 'input.l[2]', 'input.o[0]', 'input.o[1]']);
  const comprehension = (scope, depth, write) => {
    const inner = [...scope];
    const text = body(inner, depth - 1);
    return write(() => pick([inner.at(-1) ?? '1', reference(inner)]), text);
  };

  function term(scope, depth) {
    if (depth <= 0)
      return below(2) ? reference(scope) : JSON.stringify(pick([...STRINGS, ...NUMBERS, null, true, false]));
    const part = () => term(scope, depth - 1);
    const operand = (code) => typed(code, scope, depth - 1);
    const call = () => {
      const [callee, codes] = pick(CALLS);
      return `${callee}(${[...codes].map((code) => (callee === 'numbers.range_step' ? `input.n[${below(3)}]` : operand(code))).join(', ')})`;
    };
    return pick([
      call,
      call,
      call,
      part,
      () => `[${list(0, 3, part).join(', ')}]`,
      () => `{${list(1, 3, part).join(', ')}}`,
      () => `{"a": ${part()}, ${pick(['"b"', '1', 'true'])}: ${part()}}`,
      () => `(${operand('#')} ${pick(['+', '-', '*', '/', '%'])} ${operand('#')})`,
      () => `(${operand('{')} ${pick(['|', '&', '-'])} ${operand('{')})`,
      () => `(${operand('?')} ${pick(['<', '>=', '==', '!=', 'in'])} ${operand('?')})`,
      () => `sprintf("%v", [${part()}])`,
      () => `$"<{${operand('?')}}>"`,
      () => comprehension(scope, depth, (head, text) => `[${head()} | ${text}]`),
      () => comprehension(scope, depth, (head, text) => `{${head()} | ${text}}`),
      () => comprehension(scope, depth, (head, text) => ((key) => `{${key}: ${key} | ${text}}`)(head())),
      () => (documents.length > 0 ? pick(documents) : part()),
      () => (functions.length > 0 ? `${pick(functions)}(${operand('?')})` : part()),
    ])();
  }

  function literal(scope, depth) {
    const bind = (write, count = 1) => {
      const names = Array.from({ length: count }, fresh);
      const text = write(...names);
      scope.push(...names);
      return text;
    };
    const value = () => opaque(scope, depth);
    const test = () =>
      pick([
        value,
        () => `${value()} ${pick(['!=', '!=', '<', '>=', '=='])} ${value()}`,
        () => `is_string(${value()})`,
      ])();
    return pick([
      test,
      () => `not ${test()}`,
      () => bind((x) => `${x} := ${value()}`),
      () => bind((x) => `${x} := ${collection(scope)}[_]`),
      () => bind((x) => `some ${x} in ${collection(scope)}`),
      () => bind((key, x) => `some ${key}, ${x} in ${collection(scope)}`, 2),
      () => bind((x, y) => `[${x}, input.b] = [${value()}, ${y}]`, 2),
      () => bind((x) => `${x} != 1; ${x} = ${collection(scope)}[_]`),
      () => bind((x) => `${x} := ${value()} with input.a as ${reference(scope)}`),
      () => ((x) => `every ${x} in ${collection(scope)} { ${x} != 2; ${body([...scope, x], depth - 1)} }`)(fresh()),
    ])();
  }
  const body = (scope, depth) => list(1, 2, () => literal(scope, depth)).join('; ');
  const clause = (write, scope = []) => {
    const text = body(scope, 2);
    return `${write(() => opaque(scope, 3))} if { ${text} }`;
  };

  const rules = list(4, 6, (_, index) => {
    const id = `r${index}`;
    const [defined, lines] = pick([
      () => [documents, [`${id} := ${term([], 3)}`]],
      () => [documents, [`default ${id} := "none"`, clause(() => `${id} := true`)]],
      () => [documents, [clause(() => `${id} := 1`), clause(() => 'else := false'), `else := ${opaque([], 2)}`]],
      () => [documents, list(1, 2, () => clause((value) => `${id} contains ${value()}`))],
      () => [documents, [clause((value) => `${id}[json.marshal(${value()})].k contains ${value()}`)]],
      () => [documents, [clause((value) => `${id} := ${value()}`)]],
      () => [functions, [`${id}(x) := ${opaque(['x'], 3)} if is_string(x)`, `${id}(x) := x if not is_string(x)`]],
    ])();
    defined.push(id);
    return lines.join('\n');
  });
  return `package ${name}\n\n${rules.join('\n\n')}\n`;
}
