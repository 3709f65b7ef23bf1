import { describe, expect, test } from 'vitest';
import { show } from '../test-support/evaluate.ts';

const CASES = {
  strings: [
    ["'a😀b'.size()", '3'],
    ["'a😀b'.charAt(1) + 'a😀b'.substring(2)", '"😀b"'],
    ["['a😀b😀'.indexOf('b'), 'a😀b😀'.lastIndexOf('😀'), 'a😀b😀'.indexOf('😀', 2)]", '[2, 3, 3]'],
    ["'abc'.substring(1, 4)", 'error: index out of range: 4'],
    ["'a,b,c'.split(',', 2)", '["a", "b,c"]'],
    ["'a😀'.replace('', '-', 2)", '"-a-😀"'],
    ["'aa'.replace('a', '$&')", '"$&$&"'],
    ["'Éa'.lowerAscii() + 'éa'.upperAscii()", '"ÉaéA"'],
    [String.raw`'\u0085a\ufeff'.trim().size()`, '2'],
    [String.raw`'\uffff' < '😀'`, 'true'],
  ],
  format: [
    ["'%e'.format([-1234.5])", '"-1.234500×10⁰³"'],
    ["'%.2f %.0f %.0f'.format([1234567.891, 2.5, 3.5])", '"1,234,567.89 2 4"'],
    ["'%s'.format([{'b': [1.5], 'a': [2.0]}])", String.raw`"{\"a\":[2.000000], \"b\":[1.500000]}"`],
    ["'%x %X %o %b %%'.format([-255, 'é', 8u, true])", '"-ff C3A9 10 1 %"'],
    [
      "'%d'.format([dyn(1.5)])",
      'error: error during formatting: decimal clause can only be used on integers, was given double',
    ],
  ],
  conversions: [
    ['[string(1e6), string(123456.0), string(0.00001), string(-0.0)]', '["1e+06", "123456", "1e-05", "-0"]'],
    ["[double('0x1.8p1'), double('-inf'), double('.5e1')]", '[3.0, -Inf, 5.0]'],
    ["int('+9223372036854775807')", '9223372036854775807'],
    ["int('' + '1e3')", "error: type conversion error from 'string' to 'int'"],
    ['1.0 / double(0 * -1)', '+Inf'],
  ],
  time: [
    ["timestamp(0).getHours('PST')", 'error: unknown time zone PST'],
    ["string(timestamp('2024-01-01T00:00:00.500+01:00') + duration('1h.5s'))", '"2024-01-01T01:00:01+01:00"'],
    ["timestamp('2024-07-01T12:00:00Z').getHours('Europe/Berlin')", '14'],
    ["timestamp('2024-12-31T23:30:00Z').getDayOfYear('-00:30')", '365'],
    ["timestamp(0).getHours('Mars/Olympus')", 'error: unknown time zone Mars/Olympus'],
    ["int(timestamp('1969-12-31T23:59:59.5Z'))", '-1'],
    ["string(duration('-1ns'))", '"-0.000000001s"'],
  ],
  lists: [
    ['[[3, 1, 2].min(), [3, 1, 2].max(), [3, 1, 2].sum(), [1, 2, 1].lastIndexOf(1)]', '[1, 3, 6, 2]'],
    ["[[1, 1, 2].isSorted(), ['b', 'a'].isSorted()]", '[true, false]'],
    ['[1].filter(x, false).min()', 'error: min called on empty list'],
    ['[10, 9, 9, 1].distinct().sort()', '[1, 9, 10]'],
    ["['ccc', 'a', 'bb'].sortBy(s, s.size()).reverse()", '["ccc", "bb", "a"]'],
    ["[dyn(1), dyn('a')].sort()", 'error: list elements must have the same type'],
    ['[[[1], [2]], [[3]]].flatten()', '[[1], [2], [3]]'],
    ['[[[1], [2]], [[3]]].flatten(2)', '[1, 2, 3]'],
    ['lists.range(5).slice(1, 3) + lists.range(-1)', '[1, 2]'],
    ['[1].slice(0, 2)', 'error: cannot slice(0, 2), list is length 1'],
    ['[sets.contains([1, 2], [2]), sets.equivalent([1, 1], [1]), sets.intersects([1], [2])]', '[true, true, false]'],
  ],
  optionals: [
    ['optional.unwrap([[1, 2].last(), optional.ofNonZeroValue(0)])', '[2]'],
    ['optional.of(1).optMap(x, x + 1).or(optional.of(1 / 0))', 'optional.of(2)'],
    ["{?'a': optional.none(), ?'b': optional.of(1)}", '{"b": 1}'],
    ['optional.of(null).hasValue()', 'true'],
  ],
  url: [
    ["['http://[x]/', 'http://[1.2.3.4]/', 'http://[::1]/'].map(u, isURL(u))", '[false, false, true]'],
    [
      "[url('https://u@[::1]:80/')].map(u, [u.getScheme(), u.getHost(), u.getHostname(), u.getPort()])[0]",
      '["https", "[::1]:80", "::1", "80"]',
    ],
    ["url('https://a/x/../é b').getEscapedPath()", '"/x/../%C3%A9%20b"'],
    ["url('/?a=1&a=b+%63&__proto__&x=1;y=2').getQuery()", '{"a": ["1", "b c"], "__proto__": [""]}'],
    ["url('a.com')", 'error: URL parse error during conversion from string: parse "a.com": invalid URI for request'],
  ],
  network: [
    ["string(ip('2001:DB8:0:0:1:0:0:1'))", '"2001:db8::1:0:0:1"'],
    [
      "['01.2.3.4', '::ffff:1.2.3.4', 'fe80::1%eth0', '1::2::3', '::'].map(a, isIP(a))",
      '[false, false, false, false, true]',
    ],
    [
      "['10.0.0.1', '127.0.0.1', '224.0.0.1', 'fe80::1'].map(a, ip(a).isGlobalUnicast())",
      '[true, false, false, false]',
    ],
    ["['10.127.0.0', '10.128.0.0', '::1'].map(a, cidr('10.0.0.0/9').containsIP(a))", '[true, false, false]'],
    ["['10.0.0.0/7', '10.1.0.0/16'].map(c, cidr('10.0.0.0/8').containsCIDR(c))", '[false, true]'],
    ["cidr('10.1.2.3/15').masked()", 'cidr("10.0.0.0/15")'],
  ],
  quantity: [
    ["quantity('1Gi') == quantity('1024Mi') && quantity('1G').isLessThan(quantity('1Gi'))", 'true'],
    ["quantity('2k').sub(1).add(quantity('1Ki')).asInteger()", '3023'],
    ["['1Gi', '1.5Gi', '1000m', '1e18', '1e19'].map(q, quantity(q).isInteger())", '[true, false, false, true, false]'],
    ["quantity('1e-30') == quantity('1n')", 'true'],
    ["quantity('-250m').asApproximateFloat()", '-0.25'],
    ["quantity('1K')", "error: unable to parse quantity's suffix"],
  ],
  semver: [
    ["['1.0.0-2', '1.0.0-10', '1.0.0-a', '1.0.0+b'].map(v, semver(v).compareTo(semver('1.0.0-10')))", '[-1, 0, 1, 1]'],
    ["semver('v01.2', true)", 'semver("1.2.0")'],
    ["semver('1.02.3')", 'error: Minor number must not contain leading zeroes "02"'],
  ],
  includes: [
    [
      "[[1, 2].includes(2.0), [1].includes('1'), 'ab'.includes('ab'), 'ab'.includes('a')]",
      '[true, false, true, false]',
    ],
    ["[[[1]].includes([1]), [1].includes([1]), {'a': 1}.includes('a')]", '[true, false, false]'],
  ],
  'a sum of quantities': [
    ["quantity('-2k') == quantity('12E').add(-1)", 'error: no such overload'],
    ["[quantity('1').add(1) == quantity('2'), quantity('2') != quantity('1').add(1)]", '[true, true]'],
  ],
  'named formats': [
    ["format.dns1123Label().validate('a.b')", 'optional.of(["must not contain dots"])'],
    ["format.dns1123LabelPrefix().validate('web-')", 'optional.none()'],
    ["format.qualifiedName().validate('/a')", 'optional.of(["prefix part must be non-empty"])'],
    ["format.named('date').value().validate('2023-02-29')", 'optional.of(["invalid date"])'],
    ["format.named('email')", 'optional.none()'],
  ],
};

describe.each(Object.entries(CASES))('%s', (_, cases) => {
  test.each(cases)('%s', (source, expected) => expect(show(source)).toBe(expected));
});
