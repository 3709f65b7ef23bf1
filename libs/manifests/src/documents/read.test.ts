import { stringifyJson, type Json } from '@usher/json';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { runAtOnce } from '../steps.ts';
import { expandLists } from './document.ts';
import { readDocuments, readDocumentsInSteps } from './read.ts';
import { stringifyYaml } from './stringify.ts';

const lenient = (text: string | Uint8Array) => readDocuments(text, 'f');
const strict = (text: string) => runAtOnce(readDocumentsInSteps(text, 'f', true));

function valuesOf(text: string, read = strict) {
  const { documents, problems } = read(text);
  expect(problems).toEqual([]);
  return documents.map(({ value }) => value);
}

describe('scalars', () => {
  test.each<[string, Json]>([
    ['yes', true],
    ['n', false],
    ['yEs', 'yEs'],
    ['"yes"', 'yes'],
    ['~', null],
    ['', null],
    ['017', 15],
    ['0o17', 15],
    ['089', 89],
    ['-0x1F', -31],
    ['0b11', 3],
    ['1_000', 1000],
    ['1e3', 1000],
    ['.5', 0.5],
    ['1e999', '1e999'],
    ['1.2.3', '1.2.3'],
    ['1:30', '1:30'],
    ['2025-01-02', '2025-01-02'],
    ['9007199254740993', 9007199254740993n],
    ['9223372036854775807', 9223372036854775807n],
    ['-9223372036854775808', -9223372036854775808n],
    ['9223372036854775808', 2 ** 63],
    ['!!str 1', '1'],
    ['!!int "1"', 1],
    ['!!binary aGk=', 'hi'],
    ['!thing 1', '1'],
    ['[a: 1, b]', [{ a: 1 }, 'b']],
    ['{a, b: }', { a: null, b: null }],
    ['\n-\n- 1', [null, 1]],
  ])('%j', (written, value) => expect(valuesOf(`key: ${written}\n`)).toEqual([{ key: value }]));

  test('keys become strings, and none is special', () => {
    const [value] = valuesOf('1: a\non: b\n__proto__: {x: 1}\nconstructor: c\n');
    expect(stringifyJson(value as Json)).toBe('{"1":"a","true":"b","__proto__":{"x":1},"constructor":"c"}');
  });

  test('a tag that swallows a negation is warned of', () => {
    expect(strict('expression: ! has(a.b)\n').warnings).toMatchObject([{ line: 1, column: 13, field: 'expression' }]);
  });
});

describe('faults', () => {
  test.each([
    ['a: 1\nb:\n  c: 1\n  c: 2\n', 4, 3, 'duplicate field "c"'],
    ['{"a": 1,\n "a": 2}', 2, 2, 'duplicate field "a"'],
    ['x: &x {a: 1}\nz:\n  <<: *x\n  a: 2\n', 4, 3, 'duplicate field "a"'],
    ['~: a\n', 1, 1, 'a key must be'],
    ['? [a]\n: b\n', 1, 3, 'a key must be'],
    ['a: .inf\n', 1, 4, 'JSON cannot hold'],
    ['a: !!int x\n', 1, 4, 'does not fit'],
    ['a: &x [*x]\n', 1, 8, 'inside its own anchor'],
    ['a: !has(x) && y\n', 1, 4, "anchor's name"],
    ['a: 1\n---\na: b ? c : d\n', 3, 10, 'invalid YAML'],
    ['a: 1\n--- b\n', 2, 4, 'only a comment'],
    ['a: 1\n...\nb: 2\n', 2, 1, 'end of the document'],
    ['{a: 1}', 1, 2, 'invalid JSON'],
    ['{"a":\n [1,]}', 2, 5, 'invalid JSON'],
    ['{"a": 1\n', 1, 8, 'invalid JSON'],
  ])('%j', (text, line, column, message) => {
    expect(strict(text).problems).toMatchObject([{ line, column, message: expect.stringContaining(message) }]);
  });

  test('a syntax error does not repeat the text, which may be a credential', () => {
    for (const text of ['{"token": s3cret}', 'token: "s3cret']) {
      expect(lenient(text).problems).toHaveLength(1);
      expect(JSON.stringify(lenient(text).problems)).not.toContain('s3cret');
    }
  });

  test.each([
    ['```yaml\na: 1\n```\n', 'Markdown fence'],
    ['a:\u00a01\nb: 2\n', 'no-break space'],
    ['a:\n\tb: 1\n', 'indent with spaces'],
  ])('text pasted from a page has its cause named: %j', (text, hint) => {
    expect(strict(text).problems).toMatchObject([{ hint: expect.stringContaining(hint) }]);
  });

  test('bytes that are not UTF-8 are refused', () => {
    expect(lenient(Buffer.from('\ufeffa: 1', 'utf16le')).problems).toMatchObject([
      { message: 'the file is not UTF-8 text' },
    ]);
  });
});

test("users' files are read as kubectl reads them", () => {
  expect(valuesOf('x: &x {a: 1}\nz: {<<: *x, a: 2}\n', lenient)).toEqual([{ x: { a: 1 }, z: { a: 2 } }]);
  expect(valuesOf('{a: 1}', lenient)).toEqual([{ a: 1 }]);
  expect(valuesOf('{"a": "}"}\n{"a": 2}\n', lenient)).toEqual([{ a: '}' }, { a: 2 }]);
});

describe('limits', () => {
  test('an alias bomb', () => {
    const levels = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`);
    expect(strict(`a0: &a0 x\n${levels.join('\n')}`).problems).toMatchObject([
      { message: expect.stringContaining('aliases') },
    ]);
  });

  test('aliases are counted over the whole file', () => {
    const document = `a: &a ${'x'.repeat(1000)}\nb: [${'*a,'.repeat(500)}]\n---\n`;
    expect(strict(document).problems).toEqual([]);
    expect(strict(document.repeat(10)).problems[0]?.message).toContain('aliases');
  });

  test.each([
    ['YAML', `a: ${'['.repeat(200_000)}`],
    ['JSON', '{"a":'.repeat(200_000)],
    ['aliases', `a0: &a0 []\n${Array.from({ length: 250 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}]`).join('\n')}`],
  ])('nesting in %s', (_, text) => {
    expect(lenient(text).problems).toMatchObject([{ message: 'the document is nested more than 200 levels deep' }]);
  });

  test('the number of values', () => {
    expect(strict(`a: [${'1,'.repeat(500_000)}]`).problems[0]?.message).toContain('more than 500000 keys and values');
  });
});

describe('positions', () => {
  test.each([
    ['plain', 'e: a &&\n  b && Z'],
    ['single-quoted', "e: 'a == ''b'' &&\n\n  Z'"],
    ['double-quoted', 'e: "a == \\"\\u00e9\\U0001F600\\" \\\n  &&\\n\\tZ"'],
    ['literal', 'e: |  # Y\n  a &&\n\n    # b\n  Z\n'],
    ['folded', 'e: >-\n  a &&\r\n  b &&\r\n    Z\r\n'],
    ['anchored and tagged', 'e: &x !!str\n  a && Z'],
    ['aliased', 'd: &x a && Z\ne: *x'],
    ['merged', 'd: &x {e: a && Z}\n<<: *x'],
    ['JSON', '{"e": "a == \\"b\\" &&\\nZ"}'],
  ])('inside a scalar that is %s', (_, written) => {
    const text = `first: 1\n---\n${written}`;
    const document = strict(text).documents[1]!;
    const { line, column } = document.locate(['e'], (document.value as { e: string }).e.indexOf('Z'));
    expect(text.split('\n')[line - 1]![column - 1]).toBe('Z');
  });

  test('the end of an expression is just after its last character', () => {
    expect(strict('e: |\n  1 +\nf: 1\n').documents[0]!.locate(['e'], 4)).toMatchObject({ line: 2, column: 6 });
  });

  test('a field that is not written is shown by its parent', () => {
    expect(strict('a: 1\nspec:\n  b: 1\n').documents[0]!.locate(['spec', 'c', 0])).toMatchObject({
      line: 2,
      column: 1,
    });
  });
});

describe('a large List', () => {
  const items = Array.from({ length: 400 }, (_, index) => ({
    kind: 'A',
    name: `n${index}`,
    text: `${'x'.repeat(100)}\n- y\n`,
  }));
  const list = { apiVersion: 'v1', items, kind: 'List' };
  const indented = stringifyYaml(list);
  const flush = indented.replace(/^ {2}/gm, '');

  test.each([
    ['indented', indented],
    ['flush', flush],
    ['with CRLF', flush.replaceAll('\n', '\r\n')],
    ['in JSON', JSON.stringify(list, null, 2)],
  ])('%s has the same values and positions', (_, text) => {
    expect(valuesOf(text)).toEqual([list]);
    const { line, column } = expandLists(strict(text).documents)[321]!.locate(['name']);
    expect(text.split('\n')[line - 1]!.slice(column - 1)).toMatch(/^"?n321/);
  });

  test('can be paused after each item', () => {
    expect([...readDocumentsInSteps(flush, 'f', true)].length).toBeGreaterThanOrEqual(400);
  });

  test('is read whole when its items do not stand alone', () => {
    const text = flush.replace('name: n0', 'name: &first "a\n- b"').replace('name: n399', 'name: *first');
    const names = expandLists(strict(text).documents).map((item) => item.child(['name']).value);
    expect([names.length, names[0], names[399]]).toEqual([400, 'a - b', 'a - b']);
  });

  test('still has its repeated keys found', () => {
    expect(strict(`${flush}apiVersion: v2\n`).problems).toMatchObject([{ field: 'apiVersion' }]);
    expect(strict(flush.replace('name: n7\n', 'name: a\n  name: b\n')).problems).toMatchObject([
      { field: 'items[7].name' },
    ]);
  });
});

test('the items of a typed list take its type, and a kind that only ends in List stays', () => {
  const text = 'apiVersion: v1\nkind: PodList\nitems: [{a: 1}]\n---\nkind: AllowList\n';
  expect(expandLists(lenient(text).documents).map(({ value }) => value)).toEqual([
    { apiVersion: 'v1', kind: 'Pod', a: 1 },
    { kind: 'AllowList' },
  ]);
});

describe('properties', () => {
  const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
  const runs = seconds
    ? { seed: 1, numRuns: Infinity, interruptAfterTimeLimit: seconds * 500 }
    : { seed: 1, numRuns: 1500 };
  const timeout = seconds * 1000 + 60_000;
  const pieces = [
    'a',
    'n',
    '1',
    '017',
    '1e3',
    '<<',
    '~',
    ': ',
    '- ',
    '? ',
    '\n',
    '\n  ',
    '---',
    '...',
    ' #',
    ' ',
    '\t',
  ];
  const text = fc.string({
    unit: fc.constantFrom(...pieces, ...'[]{},"\'|>\\!', '&x ', '*x', '!!int ', 'é'),
    maxLength: 16,
  });

  test('what stringifyYaml writes is read back', { timeout }, () => {
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(text, fc.boolean(), fc.integer(), fc.constantFrom(null, 0.5, 1e21, 1e-7, 2n ** 63n - 1n)),
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(text, tie('value'), { maxKeys: 3, noNullPrototype: true }),
      ),
    }));
    fc.assert(
      fc.property(value, (item) => void expect(valuesOf(stringifyYaml({ item } as Json))).toEqual([{ item }])),
      runs,
    );
  });

  test('any text gives JSON values or placed problems', { timeout }, () => {
    fc.assert(
      fc.property(text, text, fc.constantFrom(strict, lenient), (first, second, read) => {
        const { documents, problems } = read(`${first}\na: ${second}`);
        for (const { value } of documents) expect(JSON.parse(JSON.stringify(value))).toEqual(value);
        const places = [...problems, ...documents.map((document) => document.locate(['a'], 1))];
        for (const { line, column } of places) expect(Math.min(line, column)).toBeGreaterThan(0);
      }),
      runs,
    );
  });
});

test('repeated keys can be read as kubectl reads them', () => {
  const text = 'l: &l {a: l, b: l}\nk: &k {b: k, c: k}\nd: {z: z}\nd:\n  a: own\n  <<: [*l, *k]\n  <<: {c: last}\n';
  const { documents, problems, warnings } = readDocuments(text, 'a.yaml', { allowsRepeats: true });
  expect((documents[0].value as { d: unknown }).d).toEqual({ a: 'l', b: 'l', c: 'last' });
  expect([problems, warnings.map(({ field }) => field)]).toEqual([[], ['d', 'd.a']]);
});
