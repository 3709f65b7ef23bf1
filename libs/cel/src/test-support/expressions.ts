import { BASE_FUNCTIONS } from '../library/index.ts';
import { sameType, typeName, types } from '../types.ts';

const { bool, int, uint, double, string, bytes, dyn, timestamp, duration, list, map, optional } = types;

/** What generated expressions read, as `object.spec`. */
export const SPEC = {
  int: 42,
  big: 9007199254740993n,
  double: -2.5,
  string: 'héllo wörld, in more than ten characters',
  bool: true,
  nothing: null,
  ints: [3, 1, 2],
  strings: ['b', 'a', ''],
  mixed: [1, 'a', 2.5, null],
  labels: { app: 'web' },
  counts: { a: 1 },
  items: [{ name: 'a', port: 80 }, { name: 'b' }],
};

const texts = (...items) => items.map((item) => JSON.stringify(item));

const LITERALS = {
  bool: ['true', 'false'],
  int: '0 1 2 3 -1 7 100 -7 9007199254740991 9007199254740993 9223372036854775807 -9223372036854775808'.split(' '),
  uint: '0u 1u 2u 255u 9223372036854775808u 18446744073709551615u'.split(' '),
  double: '0.0 1.0 -0.5 2.5 0.125 1234567.891 1e21 1e-7 9007199254740992.0 1e308'.split(' '),
  string: texts(
    '',
    'a',
    'b',
    'app',
    'l',
    ' x ',
    'a,b,,c',
    'A😀b𝒳',
    'é\n"',
    '12',
    '-3',
    '1.5',
    '1e3',
    'true',
    '__proto__',
  ),
  bytes: ["b''", "b'a'", String.raw`b'\xc3\xa9'`],
};

const ADDRESSES = texts(
  '1.2.3.4',
  '10.0.0.1',
  '127.0.0.1',
  '224.0.0.9',
  '169.254.1.1',
  '0.0.0.0',
  '255.255.255.255',
  '::',
  '::1',
  'ff02::1',
  'fe80::1',
  '1:0:0:2:0:0:0:3',
  '1:2:3:4:5:6:7::',
  '::1.2.3.4',
  '1::2::3',
  '12345::',
  '1:2',
  '1.2..3',
  '1.2.3.4.5',
  'ABCD::0',
  '1:',
);
const NETWORKS = texts(
  '10.0.0.0/8',
  '10.1.2.3/15',
  '0.0.0.0/0',
  '1.2.3.4/32',
  'fe80::/10',
  '::/0',
  '1.2.3.4/-1',
  'x/1',
  '::1%a/1',
);
const QUANTITIES = texts(
  '0',
  '1',
  '-1',
  '1k',
  '100m',
  '1.5Gi',
  '4Gi',
  '999Ti',
  '1Pi',
  '8Ei',
  '1e3',
  '1e-10',
  '0.1',
  '12345678901234567890',
  '1n',
  '5E',
  '.',
  'Ei',
  '1e',
  '1.1.1',
  '-0.0',
);
const VERSIONS = texts(
  '1.2.3',
  '1.2.3-rc.1',
  '1.2.3-rc.a',
  '1.2.3-1',
  '1.10.0+b',
  'v1.2',
  '01.2.3',
  '1',
  '1.2.3-',
  '1.2.3+',
  '1.2.3-a_b',
  '1..3',
);
const URLS = texts(
  'https://u:p@Example.com:8443/a%2Fb/c d?x=1&x=2+3&y#f',
  '/a?',
  '//h/p',
  'a:b?c=d',
  'http://[::1]:80/',
  'http://[::1',
  'http://h%41/',
  'http://u^@h/',
  '/é[1]',
  '/a#%zz',
  ':x',
  '*',
  'http://h:/',
  '/?%zz=1&a=%41',
);
const PATTERNS = texts('a', '^a|b$', '[a-c]+', 'l*', '', '\\d+', '(?i)A', '\\pL{2}', '.', '(', 'o??', '\\b');
const NAMES = texts(
  'a',
  'a.b',
  'A',
  'a-',
  '-',
  '',
  'a/b',
  '/',
  'a/b/c',
  'A_/b-',
  'x'.repeat(64),
  'aGk=',
  'a===',
  '2024-02-29',
  '2024-02-29t23:59:59.5z',
  '/p',
  '123e4567e89b-12d3-a456-426614174000',
);
const ZONES = texts('UTC', '', 'Europe/Berlin', 'Australia/Lord_Howe', '+05:45', '-00:30', 'Nowhere', 'a:b');

/** Strings that mean something to a function, by its name and their position. */
const MEANINGFUL = {
  ...{ ip0: ADDRESSES, isIP0: ADDRESSES, 'ip.isCanonical0': ADDRESSES, containsIP1: ADDRESSES },
  ...{ cidr0: NETWORKS, isCIDR0: NETWORKS, containsCIDR1: NETWORKS, quantity0: QUANTITIES, isQuantity0: QUANTITIES },
  ...{ semver0: VERSIONS, isSemver0: VERSIONS, url0: URLS, isURL0: URLS, validate1: NAMES },
  ...{ matches1: PATTERNS, find1: PATTERNS, findAll1: PATTERNS, 'format.named0': texts('uuid', 'labelValue', 'x') },
  duration0: texts('0', '1h30m', '-1.5s', '1ns', '.5us', '2562047h', '1', '1.h'),
  timestamp0: texts(
    '2024-02-29T23:30:15.123456789Z',
    '1969-12-31T23:59:59.5-08:00',
    '0001-01-01T00:00:00Z',
    '9999-12-31T23:59:59Z',
    '2024-07-01T1:02:03,5+05:45',
  ),
  format0: texts('%s', '%d', '%f', '%.1f', '%e', '%.20e', '%x|%X', '%b', '%o', '%%%s', '%.f', '%z', '%'),
};

const FIELDS = [
  ...[
    ['int', int],
    ['big', int],
    ['double', double],
    ['string', string],
    ['bool', bool],
    ['items[0].port', int],
  ],
  ...[
    ['ints', list(int)],
    ['strings', list(string)],
    ['labels', map(string, string)],
    ['counts', map(string, int)],
  ],
];
const ODD_FIELDS = [
  'nothing',
  'mixed',
  'items',
  'missing',
  'items[1].port',
  'ints[5]',
  ...FIELDS.map(([path]) => path),
];
const SCALARS = [bool, int, int, uint, double, string, string, bytes, timestamp, duration];

function match(pattern, type, bound) {
  if (pattern.kind === 'parameter') return sameType(bound.get(pattern) ?? bound.set(pattern, type).get(pattern), type);
  return pattern.name === type.name && pattern.parameters.every((each, i) => match(each, type.parameters[i], bound));
}

/** Makes random expressions from the library's own declarations, most of them well-typed. */
export function createGenerator(random, allows = () => true) {
  const { pick, oneIn, some } = random;
  const overloads = [...BASE_FUNCTIONS.values()]
    .flat()
    .filter(
      ({ name, parameters }) =>
        allows(name) && !/^(cel\.|@sort)/.test(name) && !/authorization/.test(parameters[0]?.name),
    );
  const anyType = () =>
    oneIn(4) ? pick([list(pick(SCALARS)), map(string, pick(SCALARS)), optional(int)]) : pick(SCALARS);

  function call(overload, bound, depth, scope) {
    const concrete = (type) => {
      if (type.kind !== 'parameter')
        return type.parameters.length ? { ...type, parameters: type.parameters.map(concrete) } : type;
      return (
        bound.get(type) ??
        bound
          .set(type, type.name === 'A' && /\bmap\(/.test(overload.parameters.map(typeName).join()) ? string : anyType())
          .get(type)
      );
    };
    const { name, isMethod, parameters } = overload;
    const args = parameters.map((type, index) => {
      const strings = type === string && (MEANINGFUL[name + index] ?? (name.startsWith('get') && ZONES));
      if (strings && !oneIn(8)) return oneIn(2) ? pick(strings) : `(${pick(strings)} + "")`;
      return expression(concrete(type), depth - 1, scope);
    });
    const [first, second, third] = args;
    if (name === '_?_:_') return `(${first} ? ${second} : ${third})`;
    if (name.startsWith('_[')) return `${first}${name.slice(1, -2)}${second}]`;
    if (/^(_|@in)/.test(name)) return `(${first} ${name.replace(/[_@]/g, '')} ${second})`;
    if (name.endsWith('_')) return `(${name[0]}(${first}))`;
    return isMethod ? `(${first}).${name}(${args.slice(1).join(', ')})` : `${name}(${args.join(', ')})`;
  }

  function macro(type, depth, scope) {
    const [item, variable, index] = [anyType(), `x${scope.length}`, `i${scope.length}`];
    const [element, value] = type.parameters;
    const inner = (wanted, itemType = item) => expression(wanted, depth - 1, [...scope, [variable, itemType]]);
    const over = (itemType = item) => `(${expression(list(itemType), depth - 1, scope)})`;
    const choices = {
      bool: [
        () =>
          `${over()}.${pick(['all', 'exists', 'exists_one'])}(${oneIn(3) ? `${index}, ` : ''}${variable}, ${inner(bool)})`,
        () =>
          `(${[0, ...some(2, () => 0), 0].map(() => expression(bool, depth - 1, scope)).join(pick([' && ', ' || ']))})`,
        () => `has(object.spec.${pick(ODD_FIELDS)}.${pick(['app', 'x', '?a.b'])})`,
      ],
      list: [
        () => `${over()}.map(${variable}, ${oneIn(2) ? `${inner(bool)}, ` : ''}${inner(element)})`,
        () => `${over(element)}.filter(${variable}, ${inner(bool, element)})`,
        () => `${over()}.transformList(${index}, ${variable}, ${inner(element)})`,
        // kube-apiserver panics if what follows the `?` is dyn.
        () => `[?optional.none().or(${expression(optional(element), depth - 1, scope)})]`,
      ],
      map: [
        () => `{"k": ${expression(item, depth - 1, scope)}}.transformMap(${index}, ${variable}, ${inner(value)})`,
        () => `${over()}.transformMapEntry(${index}, ${variable}, {string(${index} / 2): ${inner(value)}})`,
      ],
      optional_type: [
        () => `object.?spec.${pick(['', '?'])}${pick(ODD_FIELDS)}`,
        () => `${expression(optional(item), depth - 1, scope)}.optMap(${variable}, ${inner(element)})`,
        () => `${expression(optional(item), depth - 1, scope)}.optFlatMap(${variable}, ${inner(type)})`,
      ],
    }[type.name];
    return choices && pick(choices)();
  }

  function leaf(type, depth, scope) {
    const [element, value] = type.parameters;
    if (type.kind === 'list') return `[${some(3, () => expression(element, depth - 1, scope)).join(', ')}]`;
    // One entry at most, because Go visits a map in random order.
    if (type.kind === 'map')
      return `{${some(1, () => `${expression(element, 0, scope)}: ${expression(value, depth - 1, scope)}`)}}`;
    return LITERALS[type.name] && pick(LITERALS[type.name]);
  }

  function expression(type, depth, scope = []) {
    if (type === dyn) return `dyn(${expression(anyType(), depth, scope)})`;
    const variables = scope.filter(([, each]) => sameType(each, type));
    if (variables.length > 0 && oneIn(2)) return pick(variables)[0];
    const fields = FIELDS.filter(([, each]) => sameType(each, type));
    if (fields.length > 0 && oneIn(6)) return `object.spec.${oneIn(6) ? pick(ODD_FIELDS) : pick(fields)[0]}`;
    const simple = depth <= 0 || oneIn(4) ? leaf(type, depth, scope) : oneIn(4) && macro(type, depth, scope);
    if (simple) return simple;

    const fitting = overloads.filter(({ result }) => match(result, type, new Map()));
    const specific = fitting.filter(({ result }) => result.kind !== 'parameter');
    const makers = specific.filter(({ parameters }) =>
      parameters.every((each) => each === string || each.kind === 'parameter'),
    );
    const overload = pick(depth <= 0 && makers.length > 0 ? makers : depth <= 0 || !oneIn(6) ? specific : fitting);
    if (!overload) return leaf(type, depth, scope);
    const bound = new Map();
    match(overload.result, type, bound);
    return call(overload, bound, depth, scope);
  }

  /** Every function is as likely as any other to be the outermost. */
  const names = [...new Set(overloads.map(({ name }) => name))];
  return (depth) => {
    if (oneIn(4)) return macro(pick([bool, list(anyType()), map(string, int), optional(int)]), depth, []);
    const name = pick(names);
    return call(pick(overloads.filter((each) => each.name === name)), new Map(), depth, []);
  };
}
